-- Names the agent's present rest, which ends when a turn starts. Nothing while one is in flight.
if redis.call('HEXISTS', state, 'turn') == 1 then return reply('busy') end
return reply('ok', redis.call('HGET', state, 'incarnation'), redis.call('LLEN', journal))

local newborn, turn = unpack(args)

if not exists(newborn) then return reply('no_agent') end
local result = redis.call('HGET', results, turn)
if not result and redis.call('HEXISTS', requests, turn) == 0 then return reply('no_turn') end
return reply('ok', result)

-- A worker that stops on purpose hands its turn over at once, and it counts as no crash.
local claim = unpack(args)

if redis.call('HGET', state, 'holder') == claim then
  redis.call('HDEL', state, 'holder', 'expires', 'fence')
  redis.call('ZADD', agenda, now(), due_turn)
end
return reply('ok')

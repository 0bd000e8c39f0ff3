-- The first decision stands. A refusal is due too, since the agent has to hear of it.
local decision, waiting = unpack(ARGV, 3)

if redis.call('LREM', waiting, 1, name) == 1 then
  redis.call('HSET', write, 'decision', decision)
  redis.call('ZADD', agenda, now(), name)
end

local fence, lease_ms = unpack(args)

if not holds(fence) then return reply('lost') end
local expires = now() + lease_ms
redis.call('HSET', state, 'expires', expires)
redis.call('ZADD', agenda, expires, due_turn)
local turn = redis.call('HGET', state, 'turn')
return reply(turn and redis.call('HEXISTS', results, turn) == 1 and 'cancelled' or 'ok')

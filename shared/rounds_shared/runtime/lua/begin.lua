-- Take or keep the lease, and start or resume a turn. With no work left, give the lease up.
local claim, lease_ms, cached_incarnation, cached_end = unpack(args)

local incarnation, holder, expires, fence, turn, base = unpack(
  redis.call('HMGET', state, 'incarnation', 'holder', 'expires', 'fence', 'turn', 'base'))
if holder and holder ~= claim and tonumber(expires) > now() then return reply('busy') end

if not turn and redis.call('LLEN', mailbox) == 0 then return reply(go_idle()) end

if holder ~= claim then
  -- One counter for all agents, so that no fence outlives a deletion.
  fence = tostring(redis.call('INCR', prefix .. ':fence'))
  if holder and turn then redis.call('HINCRBY', state, 'crashes', 1) end
end
if not turn then
  local message = redis.call('LPOP', mailbox)
  local split = string.find(message, '\n', 1, true)
  turn = string.sub(message, 1, split - 1)
  redis.call('RPUSH', journal, string.sub(message, split + 1))
end
expires = now() + lease_ms
redis.call('HSET', state, 'holder', claim, 'expires', expires, 'fence', fence, 'turn', turn)
redis.call('ZADD', agenda, expires, due_turn)

local from = tonumber(base) or 0
if incarnation == cached_incarnation then from = math.max(from, tonumber(cached_end)) end
return reply(
  'ok', incarnation, fence, turn, redis.call('HEXISTS', results, turn),
  redis.call('HMGET', state, 'name', 'description', 'crashes'),
  from, redis.call('LRANGE', journal, from, -1))

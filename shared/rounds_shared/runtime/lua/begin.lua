-- Take or keep the lease, and start or resume a turn. With no work left, give the lease up.
local claim, lease_ms, cached_incarnation, cached_end = unpack(args)

-- A message is lines: its turn, any results from the client, and its text or an empty line.
local function start_turn(message)
  -- Calls to the client that have no result by now get the stand-ins kept for them.
  for _, stand_in in ipairs(redis.call('HVALS', key('owed'))) do
    redis.call('RPUSH', journal, stand_in)
  end
  redis.call('DEL', key('owed'))
  redis.call('HDEL', state, 'awaiting')
  local lines = {}
  for line in string.gmatch(message .. '\n', '([^\n]*)\n') do lines[#lines + 1] = line end
  for i = 2, #lines - 1 do redis.call('RPUSH', journal, lines[i]) end
  if lines[#lines] ~= '' then
    release_held()
    redis.call('RPUSH', journal, lines[#lines])
  end
  return lines[1]
end

local incarnation, holder, expires, fence, turn, base = unpack(
  redis.call('HMGET', state, 'incarnation', 'holder', 'expires', 'fence', 'turn', 'base'))
if holder and holder ~= claim and tonumber(expires) > now() then return reply('busy') end

if not turn and redis.call('LLEN', mailbox) == 0 then return reply(go_idle()) end

if holder ~= claim then
  -- One counter for all agents, so that no fence outlives a deletion.
  fence = tostring(redis.call('INCR', prefix .. ':fence'))
  if holder and turn then redis.call('HINCRBY', state, 'crashes', 1) end
end
if not turn then turn = start_turn(redis.call('LPOP', mailbox)) end
expires = now() + lease_ms
redis.call('HSET', state, 'holder', claim, 'expires', expires, 'fence', fence, 'turn', turn)
redis.call('ZADD', agenda, expires, due_turn)

local from = tonumber(base) or 0
if incarnation == cached_incarnation then from = math.max(from, tonumber(cached_end)) end
return reply(
  'ok', incarnation, fence, turn, redis.call('HEXISTS', results, turn),
  redis.call('HMGET', state, 'name', 'description', 'crashes'),
  from, redis.call('LRANGE', journal, from, -1))

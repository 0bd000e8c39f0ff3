-- Change an agent from outside a turn, if one field still holds what the caller read there.
-- The changes follow as (change, name, value), and the first of them is that field's own.
local incarnation, expected = unpack(args)
local FIRST = 6

local function place(name)
  local table_name, field = string.match(name, '^(%w+) (.*)$')
  return key(table_name), field
end

if redis.call('HGET', state, 'incarnation') ~= incarnation then return reply('no_agent') end
local current = redis.call('HGET', place(ARGV[FIRST + 1])) or ''
if current ~= expected then return reply(current == ARGV[FIRST + 2] and 'ok' or 'behind') end

local changes = {post = post}

function changes.put(name, value)
  local hash, field = place(name)
  redis.call('HSET', hash, field, value)
end

function changes.drop(name)
  redis.call('HDEL', place(name))
end

function changes.alarm(name, at)
  local item = 'alarm ' .. address .. '/' .. name
  if at == '' then redis.call('ZREM', agenda, item) else redis.call('ZADD', agenda, at, item) end
end

function changes.queue(turn, entry)
  redis.call('HSET', requests, turn, 'queued')
  redis.call('RPUSH', mailbox, turn .. '\n' .. entry)
  redis.call('ZADD', agenda, 'NX', now(), due_turn)
end

for i = FIRST, #ARGV, 3 do
  changes[ARGV[i]](ARGV[i + 1], ARGV[i + 2])
end
return reply('ok')

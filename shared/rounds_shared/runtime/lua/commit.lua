-- Journal one entry, or none, with all its effects, which follow as (change, name, value).
local fence, turn, closing, position, entry = unpack(args)

if not holds(fence) then return reply('lost') end
if redis.call('LLEN', journal) ~= tonumber(position) then
  return reply(redis.call('LINDEX', journal, position) == entry and 'ok' or 'behind')
end
if closing == '' and redis.call('HEXISTS', results, turn) == 1 then return reply('cancelled') end

local changes, verdict = {}, 'ok'

changes.post = post

function changes.put(name, value)
  local table_name, field = string.match(name, '^(%w+) (.*)$')
  redis.call('HSET', key(table_name), field, value)
end

function changes.ask(id, question)
  redis.call('HSET', questions, id, question)
end

function changes.settle(id)
  if redis.call('HDEL', questions, id) == 1 then redis.call('SADD', key('answered'), id) end
end

function changes.on_cancel(_, control)
  redis.call('RPUSH', key('on_cancel'), control)
end

function changes.owe(call_id, stand_in)
  redis.call('HSET', key('owed'), call_id, stand_in)
  redis.call('HSET', state, 'awaiting', 1)
end

function changes.rebase(_, base)
  redis.call('HSET', state, 'base', base)
end

function changes.finish(tokens, result)
  redis.call('HINCRBY', state, 'tokens', tokens)
  local is_final = redis.call('HSETNX', results, turn, result) == 1
  redis.call('HDEL', state, 'turn')
  redis.call('DEL', key('on_cancel'))
  relay_if_detached(turn)
  if redis.call('HEXISTS', state, 'awaiting') == 0 then release_held() end
  -- Every replica hears a signal, so only a short result rides with it.
  local news = is_final and #result < 16384 and '\n' .. result or ''
  signal('turn ' .. address .. '/' .. turn .. news)
  if redis.call('LLEN', mailbox) == 0 then verdict = go_idle() end
end

if entry ~= '' then redis.call('RPUSH', journal, entry) end
redis.call('HDEL', state, 'crashes')
for i = 9, #ARGV, 3 do
  changes[ARGV[i]](ARGV[i + 1], ARGV[i + 2])
end
return reply(verdict)

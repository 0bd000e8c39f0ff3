-- Remove an agent. The arguments name the tables that its tools have made with `put`.
if not exists('') then return reply('no_agent') end

local turn = redis.call('HGET', state, 'turn')
redis.call('UNLINK', state, journal, mailbox, requests, results, key('owed'))
for _, name in ipairs({'answered', 'detached', 'heard', 'held', 'on_cancel', unpack(args)}) do
  redis.call('UNLINK', key(name))
end
for _, id in ipairs(redis.call('HKEYS', questions)) do
  if string.sub(id, 1, #agent + 1) == agent .. '.' then redis.call('HDEL', questions, id) end
end
redis.call('ZREM', registry, agent)
redis.call('ZREM', agenda, due_turn)
if turn then signal('turn ' .. address .. '/' .. turn) end
signal('lease ' .. address)
signal('deleted ' .. address)
return reply('ok')

-- A workspace's agents, oldest first.
local rows = {}
for index, id in ipairs(redis.call('ZRANGE', registry, 0, -1)) do
  address = workspace .. '/' .. id
  local fields = redis.call('HMGET', key('state'), 'name', 'description', 'turn', 'tokens')
  rows[index] = {id, redis.call('LLEN', key('journal')), unpack(fields)}
end
return reply('ok', rows)

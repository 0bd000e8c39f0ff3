-- One script, so that no failure leaves half an agent.
local incarnation, effect, name, description, brief = unpack(args)

local made_by = redis.call('HGET', state, 'made_by')
if made_by then return reply(made_by == effect and 'ok' or 'exists') end
redis.call('HSET', state,
  'incarnation', incarnation, 'made_by', effect, 'name', name, 'description', description)
if brief ~= '' then redis.call('RPUSH', journal, brief) end
redis.call('ZADD', registry, redis.call('INCR', prefix .. ':created'), agent)
return reply('ok')

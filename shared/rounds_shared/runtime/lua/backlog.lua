-- How many messages and letters wait. Whatever has any is on the agenda within the horizon.
local horizon_ms, most = unpack(args)

local messages, letters = 0, 0
local soon = redis.call('ZRANGEBYSCORE', agenda, '-inf', now() + horizon_ms, 'LIMIT', 0, most)
for _, item in ipairs(soon) do
  local kind, name = string.match(item, '^(%w+) (.*)$')
  if kind == 'turn' then
    messages = messages + redis.call('LLEN', prefix .. ':agent:' .. name .. ':mailbox')
  elseif kind == 'outbox' then
    letters = letters + redis.call('LLEN', prefix .. ':outbox:' .. name)
  end
end
return reply('ok', messages, letters)

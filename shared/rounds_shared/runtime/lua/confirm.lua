-- Drop the letters that the receiver has stored.
local box, through = args[1], tonumber(args[2])

local outbox, dropped = prefix .. ':outbox:' .. box, false
while true do
  local letter = redis.call('LINDEX', outbox, 0)
  if not letter then
    redis.call('ZREM', agenda, 'outbox ' .. box)
    break
  elseif tonumber(string.match(letter, '^%d+')) > through then
    if dropped then posted = {box} end
    break
  end
  redis.call('LPOP', outbox)
  dropped = true
end
return reply('ok')

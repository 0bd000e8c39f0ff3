-- A page of the journal, bounded in entries and in bytes, but never empty before the end.
local newborn, after, limit, room = args[1], tonumber(args[2]), args[3], tonumber(args[4])

if not exists(newborn) then return reply('no_agent') end
local total, page = redis.call('LLEN', journal), {}
for position = after, math.min(after + limit, total) - 1 do
  local entry = redis.call('LINDEX', journal, position)
  room = room - #entry
  if room < 0 and #page > 0 then break end
  page[#page + 1] = entry
end
return reply('ok', total, page)

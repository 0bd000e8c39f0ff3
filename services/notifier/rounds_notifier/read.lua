#!lua flags=no-writes
-- The events after a cursor. One that the feed does not hold starts again from the oldest.
local events, state = KEYS[1], KEYS[2]
local after, room = tonumber(ARGV[1]), tonumber(ARGV[2])

local dropped = tonumber(redis.call('HGET', state, 'dropped')) or 0
local last = dropped + redis.call('LLEN', events)
after = after or last
local reset = after < dropped or after > last
if reset then after = dropped end
local page = {}
while after + #page < last and room > 0 do
  page[#page + 1] = redis.call('LINDEX', events, after + #page - dropped)
  room = room - #page[#page]
end
return {after, last, reset and 1 or 0, page}

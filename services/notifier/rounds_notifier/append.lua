#!lua flags=allow-oom
-- Add those of a sender's events that are new, then drop the oldest until the feed fits.
local events, state, heard = KEYS[1], KEYS[2], KEYS[3]
local sender, first, most_events, most_bytes = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local mark = tonumber(redis.call('HGET', heard, sender)) or 0
local bytes = tonumber(redis.call('HGET', state, 'bytes')) or 0
for i = 5, #ARGV do
  if first + i - 5 == mark + 1 then
    redis.call('RPUSH', events, ARGV[i])
    mark, bytes = mark + 1, bytes + #ARGV[i]
  end
end
while redis.call('LLEN', events) > tonumber(most_events) or bytes > tonumber(most_bytes) do
  bytes = bytes - #redis.call('LPOP', events)
  redis.call('HINCRBY', state, 'dropped', 1)
end
redis.call('HSET', state, 'bytes', bytes)
redis.call('HSET', heard, sender, mark)
return mark

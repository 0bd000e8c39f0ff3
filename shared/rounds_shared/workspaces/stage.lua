#!lua
-- Write a restore's next page out of sight. The writes follow as (command, key, first, second).
local area, page, seconds = ARGV[1], tonumber(ARGV[2]), ARGV[3]

local staged = tonumber(redis.call('GET', area .. 'pages')) or 0
if staged == page + 1 then return 'ok' end
if staged ~= page then return 'lost' end
local touched = {}
for i = 4, #ARGV, 4 do
  local command, key = ARGV[i], ARGV[i + 1]
  if command == 'RPUSH' or command == 'SADD' then
    redis.call(command, area .. key, ARGV[i + 2])
  else
    redis.call(command, area .. key, ARGV[i + 2], ARGV[i + 3])
  end
  touched[key] = true
end
-- What a restore that dies leaves behind expires. The count goes first, so none of it is committed.
for key in pairs(touched) do
  redis.call('SADD', area .. 'keys', key)
  redis.call('EXPIRE', area .. key, seconds + 60)
end
redis.call('EXPIRE', area .. 'keys', seconds + 60)
redis.call('INCR', area .. 'pages')
redis.call('EXPIRE', area .. 'pages', seconds, 'NX')
return 'ok'

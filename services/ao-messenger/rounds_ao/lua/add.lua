-- Store a write, once. It goes on the agenda, or on the list of those that wait for approval.
local order, waiting, capacity = unpack(ARGV, 3)

if redis.call('EXISTS', write) == 1 then return 'ok' end
if waiting == '' then
  redis.call('ZADD', agenda, now(), name)
elseif redis.call('LLEN', waiting) < tonumber(capacity) then
  redis.call('RPUSH', waiting, name)
else
  return 'full'
end
redis.call('HSET', write, 'order', order)
return 'ok'

-- Take the lease on a write that is due.
local holder, lease_ms = unpack(ARGV, 3)

local due = redis.call('ZSCORE', agenda, name)
if not due then return 0 end
if tonumber(due) > now() and redis.call('HGET', write, 'holder') ~= holder then return 0 end
redis.call('HSET', write, 'holder', holder)
redis.call('ZADD', agenda, now() + lease_ms, name)
return 1

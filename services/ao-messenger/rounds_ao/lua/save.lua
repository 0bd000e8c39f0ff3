-- Store a write's progress and renew its lease, unless another worker has taken it over.
-- Only `claim` changes the holder, and a worker claims once, so one that lost never writes again.
local holder, lease_ms, progress = unpack(ARGV, 3)

if redis.call('HGET', write, 'holder') ~= holder then return 0 end
if progress then redis.call('HSET', write, 'progress', progress) end
redis.call('ZADD', agenda, 'XX', now() + lease_ms, name)
return 1

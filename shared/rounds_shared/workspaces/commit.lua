#!lua flags=allow-oom
-- Give the staged keys their real names, unless one of the keys after the arguments exists.
local area, pages, restoring, backup = unpack(ARGV, 1, 4)

if redis.call('GET', restoring) == backup then return 'ok' end
if (redis.call('GET', area .. 'pages') or '0') ~= pages then return 'lost' end
for i = 5, #ARGV do
  if redis.call('EXISTS', ARGV[i]) == 1 then return 'exists' end
end
local keys = redis.call('SMEMBERS', area .. 'keys')
for _, key in ipairs(keys) do
  if redis.call('EXISTS', area .. key) == 0 then return 'lost' end
end
for _, key in ipairs(keys) do
  redis.call('RENAME', area .. key, key)
  redis.call('PERSIST', key)
end
redis.call('UNLINK', area .. 'keys', area .. 'pages')
redis.call('SET', restoring, backup)
return 'ok'

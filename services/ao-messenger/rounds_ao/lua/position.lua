-- Note where a message's result is. A script, so that it goes on at Redis's memory limit.
redis.call('HSET', prefix .. ':positions', name, ARGV[3])

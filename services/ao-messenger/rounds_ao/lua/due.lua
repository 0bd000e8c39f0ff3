return redis.call('ZRANGE', agenda, '-inf', now(), 'BYSCORE', 'LIMIT', 0, ARGV[3])

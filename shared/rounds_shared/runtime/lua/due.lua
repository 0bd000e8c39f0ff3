-- Take what is due. It comes due again shortly, in case the taker dies first.
local limit = unpack(args)

local due = redis.call('ZRANGEBYSCORE', agenda, '-inf', now(), 'LIMIT', 0, limit)
for _, item in ipairs(due) do
  redis.call('ZADD', agenda, now() + RESEND_MS, item)
end
return reply('ok', due)

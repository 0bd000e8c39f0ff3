-- Forget a write. A worker that has it can save nothing more, so it posts nothing not yet signed.
local waiting, message_id = unpack(ARGV, 3)

-- Only a write that was sent from here has a holder. A restored one may name any message.
if redis.call('HEXISTS', write, 'holder') == 1 then
  redis.call('HDEL', prefix .. ':positions', message_id)
end
redis.call('LREM', waiting, 0, name)
redis.call('ZREM', agenda, name)
redis.call('UNLINK', write)

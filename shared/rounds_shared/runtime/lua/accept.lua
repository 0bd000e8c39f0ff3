-- Put a message in the mailbox, once. The ids of the calls that it answers follow the arguments.
local newborn, turn, digest, entry, reply_to, capacity, relay_origin, heed = unpack(args)
local FIRST_ID = 12
local has_results = #ARGV >= FIRST_ID

if not exists(newborn) then return reply('no_agent') end
local known = redis.call('HGET', requests, turn)
if known and known ~= digest then return reply('conflict') end

-- A turn that has a result but no request was cancelled before it arrived.
local result = redis.call('HGET', results, turn)
if not known and not result then
  for i = FIRST_ID, #ARGV do
    if redis.call('HEXISTS', key('owed'), ARGV[i]) == 0 then return reply('no_call') end
  end
  if capacity ~= '' and redis.call('LLEN', mailbox) >= tonumber(capacity) then
    return reply('full')
  end
  if heed ~= '' and redis.call('EXISTS', questions) == 1 then return reply('questions') end
  if reply_to ~= '' then
    if redis.call('SISMEMBER', key('answered'), reply_to) == 1 then return reply('answered') end
    local own = string.sub(reply_to, 1, #agent + 1) == agent .. '.'
    if not own or redis.call('HDEL', questions, reply_to) == 0 then return reply('no_question') end
    redis.call('SADD', key('answered'), reply_to)
  end
  be_born(newborn)
  redis.call('HSET', requests, turn, digest)
  for i = FIRST_ID, #ARGV do redis.call('HDEL', key('owed'), ARGV[i]) end
  -- Results go first, since nothing may come between them and their calls.
  redis.call(has_results and 'LPUSH' or 'RPUSH', mailbox, turn .. '\n' .. entry)
  redis.call('ZADD', agenda, 'NX', now(), due_turn)
end

if relay_origin ~= '' and redis.call('HSETNX', key('detached'), turn, relay_origin) == 1 then
  relay_if_detached(turn)
end
return reply('ok', result)

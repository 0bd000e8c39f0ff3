-- Take a sender's next relay. During a turn it is held, so that it parts no call from its result.
local newborn, sender, number, entry, event = unpack(args)

local heard = tonumber(redis.call('HGET', key('heard'), sender)) or 0
if tonumber(number) ~= heard + 1 then return reply('ok', heard) end
be_born(newborn)
redis.call('HSET', key('heard'), sender, number)
redis.call('RPUSH', redis.call('HEXISTS', state, 'turn') == 1 and key('held') or journal, entry)
if event ~= '' then post('event', event) end
return reply('ok', heard + 1)

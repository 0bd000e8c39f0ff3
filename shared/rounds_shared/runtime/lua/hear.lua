-- Take a sender's next relay. While calls may be open it is held, to part none from its result.
local newborn, sender, number, entry, event = unpack(args)

local heard = tonumber(redis.call('HGET', key('heard'), sender)) or 0
if tonumber(number) ~= heard + 1 then return reply('ok', heard) end
be_born(newborn)
redis.call('HSET', key('heard'), sender, number)
local turn, awaiting = unpack(redis.call('HMGET', state, 'turn', 'awaiting'))
redis.call('RPUSH', (turn or awaiting) and key('held') or journal, entry)
if event ~= '' then post('event', event) end
return reply('ok', heard + 1)

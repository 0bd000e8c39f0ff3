-- Precedes every script. A client may resend after a lost reply, so each can be repeated.
-- A write's score on the agenda is when it is next due, and so also when its lease ends.
local prefix, name = ARGV[1], ARGV[2]
local write, agenda = prefix .. ':write:' .. name, prefix .. ':agenda'

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

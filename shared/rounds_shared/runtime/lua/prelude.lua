-- Precedes every script. Redis has no rollback, so a script checks before it writes and never
-- decodes a payload. A client may resend after a lost reply, so each can be repeated.
local prefix, workspace, agent = ARGV[1], ARGV[2], ARGV[3]
local args = {unpack(ARGV, 4, math.min(#ARGV, 32))}
local address = workspace .. '/' .. agent

local function key(name)
  return prefix .. ':agent:' .. address .. ':' .. name
end

local state, journal, mailbox = key('state'), key('journal'), key('mailbox')
local requests, results = key('requests'), key('results')
local questions = prefix .. ':questions:' .. workspace
local registry = prefix .. ':agents:' .. workspace
local agenda, due_turn = prefix .. ':agenda', 'turn ' .. address
local RESEND_MS = 2000

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function holds(fence)
  return redis.call('HGET', state, 'fence') == fence
end

-- An agent that exists from first use passes the incarnation that it would be born with.
local function exists(newborn)
  return newborn ~= '' or redis.call('EXISTS', state) == 1
end

local function be_born(newborn)
  if newborn ~= '' then redis.call('HSETNX', state, 'incarnation', newborn) end
end

local function release_held()
  while redis.call('LMOVE', key('held'), journal, 'LEFT', 'RIGHT') do end
end

local function go_idle()
  redis.call('HDEL', state, 'holder', 'expires', 'fence')
  redis.call('ZREM', agenda, due_turn)
  return 'idle'
end

local function signal(name)
  redis.call('PUBLISH', prefix .. ':signals', name)
end

-- An outbox is named for the incarnation, so that it drains even if its agent is deleted.
local posted = {}
local function post(route, body)
  local box = route .. '/' .. address .. '/' .. redis.call('HGET', state, 'incarnation')
  local number = redis.call('HINCRBY', state, 'sent:' .. route, 1)
  local letter = number .. ' ' .. body
  local alone = redis.call('RPUSH', prefix .. ':outbox:' .. box, letter) == 1
  redis.call('ZADD', agenda, 'NX', now() + RESEND_MS, 'outbox ' .. box)
  -- A letter that is all of its outbox comes with the reply, to spare the caller a read.
  posted[#posted + 1] = alone and box .. '\n' .. letter or box
end

-- `detached` holds a turn's origin until its outcome has been relayed, and '' afterwards.
local function relay_if_detached(turn)
  local origin = redis.call('HGET', key('detached'), turn)
  local outcome = origin and origin ~= '' and redis.call('HGET', results, turn)
  if outcome then
    post('relay', '{"origin":' .. origin .. ',"outcome":' .. outcome .. '}')
    redis.call('HSET', key('detached'), turn, '')
  end
end

local function reply(...)
  return {posted, ...}
end

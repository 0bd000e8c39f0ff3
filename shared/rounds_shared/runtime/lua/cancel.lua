-- Store a turn's final state unless it has one. Its worker then closes the open calls.
local newborn, turn, result = unpack(args)

if not exists(newborn) then return reply('no_agent') end
be_born(newborn)
if redis.call('HSETNX', results, turn, result) == 1 then
  signal('turn ' .. address .. '/' .. turn)
  if redis.call('HGET', state, 'turn') == turn then
    for _, control in ipairs(redis.call('LRANGE', key('on_cancel'), 0, -1)) do
      post('control', control)
    end
    signal('lease ' .. address)
  end
end
return reply('ok', redis.call('HGET', results, turn))

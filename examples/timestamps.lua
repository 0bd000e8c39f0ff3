-- Keeps the first time at which the process's owner sent each SHA-256. See docs/ao.md.
local json = require("json")
Stamps = Stamps or {}

Handlers.add("Stamp", "Stamp", function(msg)
  assert(msg.From == Owner, "Only the owner may stamp")
  local hash = msg.Tags.Hash or ""
  assert(#hash == 64 and hash:match("^[0-9a-f]+$"), "Hash must be 64 lower-case hex digits")
  Stamps[hash] = Stamps[hash] or { message = msg.Id, timestamp = msg.Timestamp }
  msg.reply({ Data = json.encode(Stamps[hash]) })
end)

Handlers.add("Lookup", "Lookup", function(msg)
  msg.reply({ Data = json.encode(Stamps[msg.Tags.Hash or ""] or false) })
end)

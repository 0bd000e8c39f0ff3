"""Reads what a run left in Redis and the file store, by the stored format alone."""

import json
import time
from collections import defaultdict
from contextlib import suppress
from itertools import chain, repeat

from redis.exceptions import RedisError

LENGTHS = """local found = {}
for _, key in ipairs(redis.call('KEYS', '*:journal')) do
  found[#found + 1] = {key, redis.call('LLEN', key)}
end
return found"""


class Growth:
    """When each journal entry was first seen. An entry's own time is when it was made."""

    def __init__(self, redis):
        self._redis, self.times = redis, defaultdict(list)

    async def look(self):
        with suppress(RedisError):
            for key, length in await self._redis.eval(LENGTHS, 0):
                self.times[key] += [time.time()] * (length - len(self.times[key]))


async def unfinished(redis):
    """The keys that hold work: messages, relays and letters that wait, and turns under way."""
    keys = await redis.keys()
    waiting = [key for key in keys if key.endswith((":mailbox", ":held")) or ":outbox:" in key]
    states = [key for key in keys if ":agent:" in key and key.endswith(":state")]
    async with redis.pipeline() as pipeline:
        for key in states:
            pipeline.hexists(key, "turn")
        running = await pipeline.execute()
    return waiting + [key for key, has_turn in zip(states, running, strict=True) if has_turn]


async def lease_end(redis, workspace, agent):
    prefix = "ia" if agent == "interaction" else "ra"
    return int(await redis.hget(f"{prefix}:agent:{workspace}/{agent}:state", "expires") or 0) / 1000


async def workspace(redis, files, name, growth):
    agents = {"interaction": await _agent(redis, f"ia:agent:{name}/interaction", growth)}
    for agent in await redis.zrange(f"ra:agents:{name}", 0, -1):
        key = f"ra:agent:{name}/{agent}"
        agents[agent] = found = await _agent(redis, key, growth)
        objects = files / name / "versions" / agent / found["state"]["incarnation"]
        for version in map(json.loads, await redis.hvals(f"{key}:versions")):
            path = objects / version["digest"]
            found["versions"].append(version | {"content": path.exists() and path.read_text()})
        folder = files / name / "memory" / "research-agent" / agent
        copies = (path for path in folder.rglob("*") if path.is_file())
        found["copies"] = {str(path.relative_to(folder)): path.read_text() for path in copies}
    return {
        "agents": agents,
        "feed": [*map(json.loads, await redis.lrange(f"nf:feed:{name}", 0, -1))],
        "questions": await redis.hkeys(f"ra:questions:{name}"),
    }


async def _agent(redis, key, growth):
    journal = [*map(json.loads, await redis.lrange(f"{key}:journal", 0, -1))]
    seen = chain(growth.times[f"{key}:journal"], repeat(time.time()))
    results = await redis.hgetall(f"{key}:results")
    return {
        "state": await redis.hgetall(f"{key}:state"),
        "journal": [entry | {"stored": next(seen)} for entry in journal],
        "results": {turn: json.loads(result) for turn, result in results.items()},
        "versions": [],
        "copies": {},
    }

"""Spaces out the requests that all replicas together make to one host."""

import asyncio

from redis.asyncio import Redis

from rounds_shared.retry import OutsideError

LONGEST_QUEUE_MS = 20_000

_RESERVE = """#!lua flags=allow-oom
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local gap, burst, longest = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local booked = math.max(0, (tonumber(redis.call('GET', KEYS[1])) or 0) - now)
local wait = math.max(0, booked - gap * (burst - 1))
if wait > longest then return -1 end
redis.call('SET', KEYS[1], now + booked + gap, 'PX', booked + gap)
return wait
"""


class Pace:
    """One request in each `gap_ms` on average; after a quiet spell, `burst` of them at once."""

    def __init__(self, redis: Redis, key: str, gap_ms: int, burst: int = 1) -> None:
        self._reserve, self._key = redis.register_script(_RESERVE), key
        self._gap_ms, self._burst = gap_ms, burst
        self.source = key.rpartition(":")[2]

    async def wait(self) -> None:
        """Reserve the next free moment, and sleep until it comes."""
        wait = await self._reserve([self._key], [self._gap_ms, self._burst, LONGEST_QUEUE_MS])
        if wait < 0:
            raise OutsideError("too many requests are waiting for its rate limit")
        await asyncio.sleep(wait / 1000)

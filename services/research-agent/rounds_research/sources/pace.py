"""Spaces out the requests that all replicas together make to one host."""

import asyncio

from redis.asyncio import Redis

from rounds_shared.retry import OutsideError

LONGEST_QUEUE_MS = 20_000

_RESERVE = """#!lua flags=allow-oom
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local wait = math.max(0, (tonumber(redis.call('GET', KEYS[1])) or 0) - now)
if wait > tonumber(ARGV[2]) then return -1 end
redis.call('SET', KEYS[1], now + wait + ARGV[1], 'PX', wait + ARGV[1])
return wait
"""


class Pace:
    def __init__(self, redis: Redis, key: str, gap_ms: int) -> None:
        self._reserve, self._key, self._gap_ms = redis.register_script(_RESERVE), key, gap_ms

    async def wait(self) -> None:
        """Reserve the next free moment, and sleep until it comes."""
        wait = await self._reserve([self._key], [self._gap_ms, LONGEST_QUEUE_MS])
        if wait < 0:
            raise OutsideError("too many requests are waiting for its rate limit")
        await asyncio.sleep(wait / 1000)

"""Counts each key's requests in Redis, so that its limit holds across replicas."""

import asyncio
import math

from redis.asyncio import Redis
from redis.exceptions import RedisError

from rounds_contracts.errors import RoundsError

WINDOW_SECONDS = 60
COUNT_SECONDS = 1

# The window opens with the first request. Redis's clock closes it, so replicas need not agree.
_COUNT = """#!lua flags=allow-oom
if redis.call('INCR', KEYS[1]) == 1 then redis.call('EXPIRE', KEYS[1], ARGV[1]) end
return {tonumber(redis.call('GET', KEYS[1])), redis.call('PTTL', KEYS[1])}
"""


class RateLimit:
    def __init__(self, redis: Redis, prefix: str, most: int) -> None:
        self.most, self._prefix = most, prefix
        self._count = redis.register_script(_COUNT)

    async def wait_for(self, name: str) -> int:
        """Counts a request. 0 if it may go on, else the seconds until one may."""
        if not self.most:
            return 0
        try:
            async with asyncio.timeout(COUNT_SECONDS):
                count, left = await self._count([f"{self._prefix}:rate:{name}"], [WINDOW_SECONDS])
        except (TimeoutError, RedisError, RoundsError):
            # A request can outwait a restart of Redis, and a full disk still allows reading.
            return 0
        return max(1, math.ceil(left / 1000)) if count > self.most else 0

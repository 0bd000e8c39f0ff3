"""Stops the embedded Redis taking new work before its disk is full.

A Redis that cannot sync a write exits. Nothing is lost, but nothing can be deleted either.
"""

import shutil
from contextlib import suppress
from pathlib import Path

import structlog
from redis.asyncio import Redis
from redis.exceptions import RedisError

from rounds.stack.servers import Server

log = structlog.get_logger()

# For the turns that are already accepted.
RESERVE_BYTES = 64 * 2**20


class DiskGuard:
    def __init__(self, redis: Server) -> None:
        self._server, self._refusing = redis, False

    async def check(self) -> None:
        low = _is_low(self._server.folder)
        # Each time while it is low, since a Redis that was restarted has forgotten.
        if low or self._refusing:
            with suppress(RedisError):
                async with Redis.from_url(self._server.url) as redis:
                    # Past its memory limit, accepted work and deletions go on. 0 is no limit.
                    await redis.config_set("maxmemory", 1 if low else 0)
                if low != self._refusing:
                    log.warning("disk nearly full: refusing new work" if low else "disk has room")
                self._refusing = low


def _is_low(folder: Path) -> bool:
    """A deletion frees disk only once Redis has rewritten its log, beside the old one."""
    needed = RESERVE_BYTES
    for file in folder.glob("appendonlydir/*"):
        with suppress(FileNotFoundError):
            needed += file.stat().st_size
    return shutil.disk_usage(folder).free < needed

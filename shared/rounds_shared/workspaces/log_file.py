"""Gets deleted data out of Redis's append-only file, which keeps every write until rewritten."""

import asyncio

import structlog
from redis.asyncio import Redis
from redis.exceptions import ResponseError

from rounds_shared.tasks import Runs, Tasks

log = structlog.get_logger()

# A rewrite forks the server, so deletions that come together share one.
PAUSE_SECONDS = 1.0


class LogFile:
    def __init__(self, redis: Redis) -> None:
        self._redis, self._tasks = redis, Tasks()
        self._rewrites = Runs[None](self._tasks, self._rewrite)

    def rewrite_soon(self) -> None:
        self._rewrites.nudge(None)

    async def aclose(self) -> None:
        await self._tasks.aclose()

    async def _rewrite(self, _: None) -> None:
        try:
            # One that is under way began too early to leave the deleted data out.
            while True:
                state = await self._redis.info("persistence")
                if not state.get("aof_rewrite_in_progress"):
                    break
                await asyncio.sleep(PAUSE_SECONDS / 10)
            if state.get("aof_enabled"):
                await self._redis.bgrewriteaof()
        except ResponseError as error:
            # Managed services forbid the command, and rewrite on their own schedule.
            log.info("append-only file not rewritten", reason=str(error))
        await asyncio.sleep(PAUSE_SECONDS)

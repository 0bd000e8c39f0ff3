"""Runs an import on one replica, while the gateway asks any replica how it is going."""

import asyncio

import structlog
from redis.asyncio import Redis
from redis.exceptions import OutOfMemoryError

from rounds_contracts import limits
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import ImportFile, ImportProgress, ImportReport
from rounds_contracts.subjects import Reply
from rounds_research.library.formats import read_file
from rounds_research.library.library import Library
from rounds_shared.database import storage_full
from rounds_shared.filestore import FileStore
from rounds_shared.tasks import Tasks

log = structlog.get_logger()

CLAIM_SECONDS = 10
REPORT_SECONDS = 600
POLL_SECONDS = 0.02
Outcome = Reply[ImportReport]


class Imports:
    """An import's key is empty while a replica works on it, and then holds the outcome."""

    def __init__(self, redis: Redis, prefix: str, store: FileStore, library: Library) -> None:
        self._redis, self._prefix, self._store, self._library = redis, prefix, store, library
        self._tasks = Tasks()

    async def aclose(self) -> None:
        await self._tasks.aclose()

    async def progress(self, request: ImportFile) -> ImportProgress:
        key = f"{self._prefix}:import:{request.parcel}"
        try:
            # If the replica dies, its claim lapses and the next request starts the import again.
            if await self._redis.set(key, "", nx=True, ex=CLAIM_SECONDS):
                self._tasks.spawn(self._run(key, request))
        except OutOfMemoryError as error:
            raise storage_full() from error
        clock = asyncio.get_running_loop().time
        deadline = clock() + limits.HOLD_SECONDS
        while not (stored := await self._redis.get(key)):
            if clock() >= deadline:
                return ImportProgress()
            await asyncio.sleep(POLL_SECONDS)
        outcome = Outcome.model_validate_json(stored)
        if outcome.error:
            raise RoundsError.of(outcome.error)
        return ImportProgress(report=outcome.result)

    async def _run(self, key: str, request: ImportFile) -> None:
        async with asyncio.TaskGroup() as group:
            work = group.create_task(self._outcome(request))
            while not (await asyncio.wait([work], timeout=CLAIM_SECONDS / 3))[0]:
                await self._redis.expire(key, CLAIM_SECONDS)
        await self._redis.set(key, work.result().model_dump_json(), ex=REPORT_SECONDS)

    async def _outcome(self, request: ImportFile) -> Outcome:
        try:
            content = await self._store.get_parcel(request.parcel)
            items = await asyncio.to_thread(read_file, content, request.filename)
            del content
            return Outcome(result=await self._library.add(request.workspace, items, request.parcel))
        except RoundsError as error:
            return Outcome(error=error.problem)
        except Exception:
            log.exception("import failed", workspace=request.workspace)
            failure = RoundsError(Code.INTERNAL, "The import failed; see research-agent's log.")
            return Outcome(error=failure.problem)

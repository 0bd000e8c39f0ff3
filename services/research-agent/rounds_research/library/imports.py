"""Runs an import on one replica, while the gateway asks any replica how it is going."""

import asyncio
import tempfile
from contextlib import suppress
from pathlib import Path

import structlog
from redis.asyncio import Redis
from redis.exceptions import OutOfMemoryError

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
PROGRESS_SECONDS = 1
Outcome = Reply[ImportReport]


class Imports:
    """An import's key counts the records read while a replica works, then holds the outcome."""

    def __init__(
        self, redis: Redis, prefix: str, store: FileStore, library: Library, scratch: Path
    ) -> None:
        self._redis, self._prefix, self._store, self._library = redis, prefix, store, library
        self._scratch = scratch
        self._tasks = Tasks()

    async def aclose(self) -> None:
        await self._tasks.aclose()

    async def progress(self, request: ImportFile) -> ImportProgress:
        key = f"{self._prefix}:import:{request.parcel}"
        try:
            # If the replica dies, its claim lapses and the next request starts the import again.
            if await self._redis.set(key, 0, nx=True, ex=CLAIM_SECONDS):
                self._tasks.spawn(self._run(key, request))
        except OutOfMemoryError as error:
            raise storage_full() from error
        clock = asyncio.get_running_loop().time
        deadline = clock() + PROGRESS_SECONDS
        while (stored := await self._redis.get(key) or "0").isdigit():
            if clock() >= deadline:
                return ImportProgress(records=int(stored))
            await asyncio.sleep(POLL_SECONDS)
        outcome = Outcome.model_validate_json(stored)
        if outcome.error:
            raise RoundsError.of(outcome.error)
        return ImportProgress(report=outcome.result)

    async def _run(self, key: str, request: ImportFile) -> None:
        async with asyncio.TaskGroup() as group:
            work = group.create_task(self._outcome(key, request))
            while not (await asyncio.wait([work], timeout=CLAIM_SECONDS / 3))[0]:
                await self._redis.expire(key, CLAIM_SECONDS)
        await self._redis.set(key, work.result().model_dump_json(), ex=REPORT_SECONDS)

    async def _outcome(self, key: str, request: ImportFile) -> Outcome:
        async def count(records: int) -> None:
            with suppress(OutOfMemoryError):
                await self._redis.set(key, records, ex=CLAIM_SECONDS)

        try:
            # On disk, since the system's folder for temporary files may be in memory.
            self._scratch.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=self._scratch) as file:
                async for chunk in self._store.stream_parcel(request.parcel):
                    await asyncio.to_thread(file.write, chunk)
                items = await asyncio.to_thread(read_file, file, request.filename)
                report = await self._library.add(request.workspace, items, request.parcel, count)
            return Outcome(result=report)
        except RoundsError as error:
            return Outcome(error=error.problem)
        except Exception:
            log.exception("import failed", workspace=request.workspace)
            failure = RoundsError(Code.INTERNAL, "The import failed; see research-agent's log.")
            return Outcome(error=failure.problem)

"""Runs an import on one replica, while the gateway asks any replica how it is going."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import structlog
from redis.asyncio import Redis

from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import ImportFile, ImportProgress, ImportReport
from rounds_contracts.subjects import Reply
from rounds_research.library.formats import read_file
from rounds_research.library.library import Library, import_stopped, stopped_key
from rounds_shared.database import lead
from rounds_shared.filestore import FileStore
from rounds_shared.fullness import disk_full
from rounds_shared.tasks import Tasks
from rounds_shared.workspaces.holdings import matching

log = structlog.get_logger()

CLAIM_SECONDS = 10
REPORT_SECONDS = 600
MOST_TRIES = 5
POLL_SECONDS = 0.02
PROGRESS_SECONDS = 1
Outcome = Reply[ImportReport]
# A script, because accepted work and deletions go on at Redis's memory limit.
_NOTE = "#!lua flags=allow-oom\nredis.call('SET', KEYS[1], unpack(ARGV))"


class Imports:
    """An import's key counts the records read while a replica works, then holds the outcome."""

    def __init__(
        self, redis: Redis, prefix: str, store: FileStore, library: Library, scratch: Path
    ) -> None:
        self._redis, self._prefix, self._store, self._library = redis, prefix, store, library
        self._scratch = scratch
        self._tasks = Tasks()
        self._note = redis.register_script(_NOTE)

    async def aclose(self) -> None:
        await self._tasks.aclose()

    async def progress(self, request: ImportFile) -> ImportProgress:
        key, claim = self._key(request.workspace, request.parcel), self._claim(request.parcel)
        clock = asyncio.get_running_loop().time
        deadline = clock() + PROGRESS_SECONDS
        await self._unless_stopped(request)
        # Redis refuses even a SET that would change nothing, and an import under way goes on.
        if not await self._redis.exists(key):
            await self._redis.set(key, 0, nx=True, ex=REPORT_SECONDS)
        # If a replica dies, its claim lapses and the next request starts the import again.
        if not await self._redis.exists(claim):
            run = partial(self._run, key, request)
            self._tasks.spawn(lead(self._redis, claim, CLAIM_SECONDS, run))
        while (stored := await self._redis.get(key) or "0").isdigit():
            await self._unless_stopped(request)
            if clock() >= deadline:
                return ImportProgress(records=int(stored))
            await asyncio.sleep(POLL_SECONDS)
        outcome = Outcome.model_validate_json(stored)
        if outcome.error:
            raise RoundsError.of(outcome.error)
        return ImportProgress(report=outcome.result)

    async def under_way(self, workspace: str) -> bool:
        claims = [self._claim(parcel) for parcel in await self._parcels(workspace)]
        return bool(claims and await self._redis.exists(*claims))

    async def stop(self, workspace: str) -> bool:
        """Stop and forget the workspace's imports. Whether there were any."""
        parcels = await self._parcels(workspace)
        for parcel in parcels:
            key = self._key(workspace, parcel)
            if (await self._redis.get(key) or "").isdigit():
                await self._note([stopped_key(self._prefix, parcel)], [1, "EX", REPORT_SECONDS])
            await self._store.delete_parcel(parcel)
            await self._redis.unlink(key, self._claim(parcel), self._tries(parcel))
        return bool(parcels)

    async def _parcels(self, workspace: str) -> list[str]:
        stored = matching(self._redis, self._key(workspace, "*"))
        return [key.rpartition("/")[2] async for keys in stored for key in keys]

    async def _unless_stopped(self, request: ImportFile) -> None:
        if await self._redis.exists(stopped_key(self._prefix, request.parcel)):
            raise import_stopped()

    def _key(self, workspace: str, parcel: str) -> str:
        return f"{self._prefix}:import:{workspace}/{parcel}"

    def _claim(self, parcel: str) -> str:
        return f"{self._prefix}:import:{parcel}:claim"

    def _tries(self, parcel: str) -> str:
        return f"{self._prefix}:import:{parcel}:tries"

    async def _run(self, key: str, request: ImportFile) -> None:
        async def note(value: int | str) -> None:
            # Only over the earlier value, so that nothing returns after a deletion.
            await self._note([key], [value, "XX", "EX", REPORT_SECONDS])

        if not (await self._redis.get(key) or "").isdigit():
            return
        # A file that kills its replica must not be handed from one to the next for ever.
        tries = int(await self._redis.get(counter := self._tries(request.parcel)) or 0)
        if tries < MOST_TRIES:
            await self._note([counter], [tries + 1, "EX", REPORT_SECONDS])
            outcome = await self._outcome(request, note)
        else:
            message = f"research-agent stopped {MOST_TRIES} times while it read this file."
            outcome = Outcome(error=RoundsError(Code.INTERNAL, message).problem)
        await note(outcome.model_dump_json())
        await self._redis.unlink(counter)

    async def _outcome(
        self, request: ImportFile, count: Callable[[int], Awaitable[None]]
    ) -> Outcome:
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
        except Exception as error:
            if full := disk_full(error, "research-agent's data folder"):
                return Outcome(error=full.problem)
            log.exception("import failed", workspace=request.workspace)
            failure = RoundsError(Code.INTERNAL, "The import failed; see research-agent's log.")
            return Outcome(error=failure.problem)

"""Takes the services through a backup, a restore or a deletion. See docs/backup.md."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from typing import IO

from rounds_contracts import workspaces
from rounds_contracts.agents import InWorkspace
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.subjects import AO, INTERACTION, NOTIFIER, RESEARCH, Query, Request, Result
from rounds_contracts.workspaces import KEEPERS, Advance, Row, Survey
from rounds_shared.bus import Bus
from rounds_shared.workspaces.archive import Manifest, Reader, Writer
from rounds_shared.workspaces.refusals import holds_data, holds_nothing

# Enough to ask again after a replica has died with the request.
PATIENCE_SECONDS = workspaces.STEP_SECONDS + 5
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 1.0
# For letters and writes that had left their sender when it was erased.
SETTLE_SECONDS = 0.25
MOST_SWEEPS = 5
# The agents first: if someone uses the workspace meanwhile, it most likely shows there.
RESTORED = [INTERACTION, RESEARCH, NOTIFIER, AO]

Surveys = dict[str, Survey]


class Mover:
    def __init__(self, bus: Bus, workspace: str) -> None:
        self._bus, self._workspace = bus, workspace

    async def back_up(self, file: IO[bytes], seconds: float) -> None:
        """Waits until nothing is under way, and starts again if anything changes meanwhile."""
        clock, wait = asyncio.get_running_loop().time, FIRST_PAUSE
        deadline = clock() + seconds
        while obstacle := await self._try_to_back_up(file):
            if clock() >= deadline:
                message = f"Workspace {self._workspace} was not still within {seconds:g} s"
                raise RoundsError(Code.WORKSPACE_BUSY, f"{message}: {obstacle}. Try again later.")
            await asyncio.sleep(wait)
            wait = min(2 * wait, LONGEST_PAUSE)

    async def _try_to_back_up(self, file: IO[bytes]) -> str | None:
        before = await self._survey()
        if any(survey.restoring for survey in before.values()):
            return "a restore has not ended; if it was cut off, repeat it"
        if busy := next((survey.busy for survey in before.values() if survey.busy), None):
            return busy
        if not any(survey.tables for survey in before.values()):
            raise holds_nothing(self._workspace)
        try:
            await self._write(file, before)
        except RoundsError:
            # Such as a file that is missing, because its agent has just been deleted.
            if await self._survey() == before:
                raise
        else:
            if await self._survey() == before:
                return None
        return "it changed while it was being read"

    async def _write(self, file: IO[bytes], surveys: Surveys) -> None:
        file.seek(0)
        file.truncate()
        with closing(Writer(file, self._workspace)) as archive:
            for service, survey in surveys.items():
                archive.begin(service)
                for table in survey.tables:
                    wanted = workspaces.ReadRows(workspace=self._workspace, **dict(table))
                    while True:
                        page = await self._ask(KEEPERS[service].read, wanted)
                        await asyncio.to_thread(archive.add, page.rows)
                        if not page.cursor:
                            break
                        wanted = wanted.model_copy(update={"cursor": page.cursor})
            archive.finish()

    async def restore(self, file: IO[bytes]) -> Manifest:
        """Checks every row, then stages every row out of sight, and only then shows them."""
        archive = await asyncio.to_thread(Reader, file)
        backup, surveys = archive.manifest.digest, await self._survey()
        attempt = _Attempt(self._bus, self._workspace, backup)
        # A service is marked from its commit until the restore ends, so a repeat can go on.
        marked = [service for service in RESTORED if surveys[service].restoring == backup]
        lacking = [] if RESTORED[-1] in marked else [s for s in RESTORED if s not in marked]
        if any(surveys[service].tables for service in lacking):
            # If it was used meanwhile, that restore can never be finished.
            await attempt.advance("end", marked)
            raise holds_data(self._workspace)
        for service in RESTORED:
            async for rows in _pages(archive, service):
                wanted = workspaces.CheckRows(workspace=self._workspace, rows=rows)
                await self._ask(KEEPERS[service].check, wanted)
        try:
            for service in lacking:
                await attempt.stage(service, _pages(archive, service))
            await attempt.advance("verify", lacking)
            await attempt.advance("commit", lacking)
        finally:
            await attempt.abandon()
        await attempt.advance("resume", RESTORED)
        await attempt.advance("end", RESTORED)
        return archive.manifest

    async def delete(self) -> bool:
        """Whether it held anything. Sweeps until none is found: work under way may write again."""
        surveys = await self._survey()  # If a service is away, stop before anything is gone.
        existed = any(survey.tables for survey in surveys.values())
        wanted = workspaces.Erase(workspace=self._workspace)
        for _ in range(MOST_SWEEPS):
            try:
                swept = [await self._ask(queries.erase, wanted) for queries in KEEPERS.values()]
            except RoundsError as error:
                message = f"{error} The workspace is partly deleted: delete it again."
                raise RoundsError(error.code, message) from error
            if not any(erased.found for erased in swept):
                return existed
            existed = True
            await asyncio.sleep(SETTLE_SECONDS + max(erased.settles_in for erased in swept))
        message = f"Workspace {self._workspace} was deleted, but is still being written to."
        raise RoundsError(Code.WORKSPACE_BUSY, f"{message} Stop that, and delete it again.")

    async def _survey(self) -> Surveys:
        wanted = InWorkspace(workspace=self._workspace)
        return {name: await self._ask(queries.survey, wanted) for name, queries in KEEPERS.items()}

    async def _ask(self, query: Query[Request, Result], request: Request) -> Result:
        return await _insist(self._bus, query, request)


class _Attempt:
    def __init__(self, bus: Bus, workspace: str, backup: str) -> None:
        self._bus, self._workspace, self._backup = bus, workspace, backup
        self._id, self._pages = uuid.uuid4().hex, dict.fromkeys(KEEPERS, 0)

    async def stage(self, service: str, pages: AsyncIterator[list[Row]]) -> None:
        async for rows in pages:
            wanted = workspaces.StageRows(**dict(self._at(service)), rows=rows)
            await _insist(self._bus, KEEPERS[service].stage, wanted)
            self._pages[service] += 1

    async def advance(self, step: workspaces.Step, services: list[str]) -> None:
        for service in services:
            wanted = Advance(**dict(self._at(service)), step=step, backup=self._backup)
            try:
                await _insist(self._bus, KEEPERS[service].advance, wanted)
            except RoundsError as error:
                if error.problem.type != "server_error":
                    raise
                raise RoundsError(
                    error.code, f"{error} Repeat the restore to finish it."
                ) from error

    async def abandon(self) -> None:
        """Drops what is still staged. At a service that is away, it expires by itself."""
        for service, queries in KEEPERS.items():
            with suppress(RoundsError):
                wanted = Advance(**dict(self._at(service)), step="abandon", backup=self._backup)
                await self._bus.ask(queries.advance, wanted)

    def _at(self, service: str) -> workspaces.Restore:
        pages = self._pages[service]
        return workspaces.Restore(workspace=self._workspace, attempt=self._id, pages=pages)


async def _insist(bus: Bus, query: Query[Request, Result], request: Request) -> Result:
    return await bus.insist(query, request, PATIENCE_SECONDS, workspaces.STEP_SECONDS + 1)


async def _pages(archive: Reader, service: str) -> AsyncIterator[list[Row]]:
    pages = archive.pages(service)
    while page := await asyncio.to_thread(next, pages, None):
        yield page

"""What research-agent keeps of a workspace, beyond what the runtime does."""

import asyncio
import itertools
import re
from contextlib import suppress
from datetime import UTC, datetime

from rounds_contracts import watches, workspaces
from rounds_contracts.agents import InWorkspace, readable_folder
from rounds_contracts.watches import Watch
from rounds_contracts.workspaces import Erase, Erased, Row
from rounds_research import watch_tables
from rounds_research.backup_tables import Batches, Versions, check_ledger
from rounds_research.citations import source_text
from rounds_research.files import paths
from rounds_research.files.shelf import LATEST, VERSIONS, Version, versions_folder
from rounds_research.library.imports import Imports
from rounds_research.library.library import Library, batch_object
from rounds_research.registry import Registry
from rounds_research.reports.searches import SEARCHES, Searched
from rounds_research.watches import schedule
from rounds_research.watches.news import Snapshot
from rounds_shared.connections import Connections
from rounds_shared.runtime.scripts import Address
from rounds_shared.runtime.store import Store
from rounds_shared.tasks import Runs, Tasks
from rounds_shared.workspaces.agents import AgentHoldings, agent_key
from rounds_shared.workspaces.holdings import Staged, matching, unlink_matching
from rounds_shared.workspaces.tables import Place, SetTable, Table, holding, require

TIDY_SECONDS = 60
DELETES_AT_ONCE = 16


class ResearchHoldings(AgentHoldings):
    def __init__(
        self,
        links: Connections,
        store: Store,
        registry: Registry,
        library: Library,
        imports: Imports,
    ) -> None:
        prefix = links.prefix
        memories = (watch_tables.SEEN, watch_tables.NOTICES, watch_tables.CITED)
        self._agents, self._library, self._imports = registry, library, imports
        self._watches = Table("watches", agent_key(prefix, "watches"), _check_watch, replaced=True)
        self._versions = Versions("files", agent_key(prefix, VERSIONS), registry=registry)
        self._batches = Batches("library", f"{prefix}:library:{{workspace}}:batches", links=links)
        tables = [
            self._versions,
            Table(SEARCHES, agent_key(prefix, SEARCHES), holding(Searched)),
            self._watches,
            *(Table(name, agent_key(prefix, name), holding(Snapshot)) for name in memories),
            SetTable(watch_tables.IGNORED, agent_key(prefix, watch_tables.IGNORED)),
            Table("ledger", f"{prefix}:ledger:{{workspace}}", check_ledger),
            self._batches,
        ]
        super().__init__(links, store, tables)
        self._tasks = Tasks()
        self._deriving = Runs[str](self._tasks, self._derive)
        links.bus.listen(workspaces.LIBRARY_ERASED, self._forget, every_replica=True)

    def start_tidying(self) -> None:
        """For the deletions that this replica did not hear of."""
        self._tasks.repeat(self._library.tidy, TIDY_SECONDS)

    async def aclose(self) -> None:
        await self._tasks.aclose()
        await self._agents.log_file.aclose()

    async def busy(self, workspace: str) -> str | None:
        if await self._imports.under_way(workspace):
            return "a file is being imported"
        return await super().busy(workspace)

    async def verify(self, staged: Staged) -> None:
        await super().verify(staged)
        place = Place(staged.workspace, None)
        names = await self.redis.hlen(staged.area + self._batches.owners(place))
        require(names == await self.redis.llen(staged.key(self._batches)), "a batch is repeated")
        for agent in self.staged_agents(staged):
            count = await self.redis.hlen(staged.key(self._watches, agent))
            require(count <= watches.MOST_WATCHES, f"{agent} has too many watches")
            await self._stage_latest(staged, agent)

    async def _stage_latest(self, staged: Staged, agent: str) -> None:
        latest: dict[str, Version] = {}
        versions = staged.key(self._versions, agent)
        async for _, stored in self.redis.hscan_iter(versions, count=1000):
            file = Version.model_validate_json(stored)
            latest[file.path] = max(file, latest.get(file.path, file), key=lambda f: f.version)
        expected = sum(file.version for file in latest.values())
        require(await self.redis.hlen(versions) == expected, f"{agent} lacks a file's version")
        for one, next_one in itertools.pairwise(sorted(latest, key=lambda p: f"{p.casefold()}/")):
            paths.check_fits(one, [next_one])
        if latest:
            key = self.store.key(Address(staged.workspace, agent), LATEST)
            pointers = {path: file.model_dump_json() for path, file in latest.items()}
            await staged.add(self.redis, key, pointers)

    async def resume(self, workspace: str) -> None:
        for agent in await self.agents(workspace):
            stored = await self.redis.hvals(self._watches.key(Place(workspace, agent)))
            for watch in map(Watch.model_validate_json, stored):
                alarm = {f"alarm {workspace}/{agent}/{watch.id}": watch.next_run.timestamp() * 1000}
                await self.redis.zadd(self.agenda, alarm, nx=True)
        self._deriving.nudge(workspace)
        # A large library takes longer, and is searched as soon as it is ready.
        with suppress(TimeoutError):
            async with asyncio.timeout(workspaces.STEP_SECONDS / 2):
                while workspace in self._deriving:  # noqa: ASYNC110
                    await asyncio.sleep(0.02)

    async def _derive(self, workspace: str) -> None:
        """The readable copies of files, and this replica's index."""
        for agent in await self.agents(workspace):
            await self._agents.repair(Address(workspace, agent))
        await self._library.ids(workspace, 0, 1)

    async def erase(self, wanted: Erase) -> Erased:
        if wanted.agent:
            return await super().erase(wanted)
        workspace, prefix, files = wanted.workspace, self.prefix, self.links.files
        importing = await self._imports.stop(workspace)
        runtime = await super().erase(wanted)
        # A watch's run ends when it cannot renew this lock.
        watching = await unlink_matching(self.redis, f"{prefix}:watching:{workspace}/*")
        found = await unlink_matching(self.redis, f"{prefix}:library:{workspace}:*")
        objects = await self._own_objects(workspace)
        for start in range(0, len(objects), DELETES_AT_ONCE):
            await asyncio.gather(*map(files.delete, objects[start : start + DELETES_AT_ONCE]))
        await self._forget(wanted)
        await self.links.bus.publish(workspaces.LIBRARY_ERASED, InWorkspace(workspace=workspace))
        # The last sweep finds nothing in any service, so this then covers them all.
        self._agents.log_file.rewrite_soon()
        stopping = self.settles_in if watching or workspace in self._deriving else 0
        return Erased(
            found=any((runtime.found, importing, watching, found, objects)),
            settles_in=max(runtime.settles_in, stopping),
        )

    async def _own_objects(self, workspace: str) -> list[str]:
        """All in its folder, except what belongs to a workspace that shares the folder.

        Two do so on a disk that ignores case, if their names differ only in that.
        """
        objects = await self.links.files.keys(workspace)
        inside = {key.partition("/")[2] for key in objects}
        spared: list[str] = []
        for twin in await self._twins(workspace) if objects else ():
            if inside & {key.partition("/")[2] for key in await self.links.files.keys(twin)}:
                listed = await self.redis.lrange(self._batches.key(Place(twin, None)), 0, -1)
                spared += (batch_object(workspace, str(name)) for name in listed)
                for agent in await self.agents(twin):
                    incarnation = await self.store.incarnation(Address(twin, agent))
                    spared.append(f"{versions_folder(workspace, agent)}/{incarnation}/")
                    spared.append(f"{readable_folder(workspace, agent)}/")
        return [key for key in objects if not key.startswith(tuple(spared))]

    async def _twins(self, workspace: str) -> set[str]:
        any_case = "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in workspace)
        names: set[str] = set()
        for pattern in (f"agents:{any_case}", f"library:{any_case}:batches"):
            async for keys in matching(self.redis, f"{self.prefix}:{pattern}"):
                names.update(key.split(":")[2] for key in keys)
        return names - {workspace}

    async def _forget(self, erased: InWorkspace) -> None:
        source_text.forget_all()
        await self._library.tidy(erased.workspace)


def _check_watch(row: Row) -> None:
    watch = Watch.model_validate_json(row.value)
    # The id becomes part of an item on the agenda, which all workspaces share.
    require(re.fullmatch(r"[0-9a-f]{8}", watch.id), "a watch's id must be 8 hexadecimal digits")
    require((watch.id, watch.agent) == (row.key, row.agent), "a watch is under another's name")
    times = [watch.next_run, *watch.checked.values(), *filter(None, [watch.last_success])]
    require(all(t.tzinfo and t.year >= 2000 for t in times), "a watch has an impossible time")
    schedule.next_run(watch, datetime.now(UTC))

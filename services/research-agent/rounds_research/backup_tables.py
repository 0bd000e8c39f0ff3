"""The tables of a backup whose rows are not simply what Redis holds."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime

from redis.asyncio import Redis

from rounds_contracts.agents import AgentRef
from rounds_contracts.records import Record
from rounds_contracts.workspaces import PAGE_CHARS, Row
from rounds_research.files import paths
from rounds_research.files.shelf import Version, check_size, versions_folder
from rounds_research.library.library import batch_object
from rounds_research.registry import Registry
from rounds_shared.connections import Connections
from rounds_shared.workspaces.tables import (
    AT_ONCE,
    Blob,
    ListTable,
    Pairs,
    Place,
    Table,
    Write,
    require,
)


@dataclass(frozen=True)
class Versions(Table):
    """A row is one version of a file: `VERSION PATH`, and the content."""

    registry: Registry = field(kw_only=True)

    async def read(self, redis: Redis, place: Place, cursor: int) -> tuple[int, Pairs]:
        shelf = await self.registry.own_shelf(
            AgentRef(workspace=place.workspace, agent=place.agent)
        )
        every = [(f.path, n) for f in await shelf.latest() for n in range(1, f.version + 1)]
        pairs: Pairs = []
        room = PAGE_CHARS
        for path, version in every[cursor : cursor + AT_ONCE]:
            content = (await shelf.read(path, version)).content
            pairs.append((f"{version} {path}", content))
            if (room := room - len(content)) <= 0:
                break
        cursor += len(pairs)
        return cursor if cursor < len(every) else 0, pairs

    def restored(self, place: Place, row: Row) -> list[Write | Blob]:
        number, _, path = row.key.partition(" ")
        require(paths.checked(path) == path, "a path is not in its plain form")
        check_size(content := row.value.encode())
        digest = hashlib.sha256(content).hexdigest()
        file = Version(path=path, size=len(content), version=int(number), digest=digest)
        require(file.version >= 1, "versions count from 1")
        folder = versions_folder(place.workspace, str(place.agent))
        return [
            Blob(f"{folder}/{place.incarnation}/{digest}", content),
            Write("HSET", self.key(place), f"{file.version} {path}", file.model_dump_json()),
        ]


@dataclass(frozen=True)
class Batches(ListTable):
    """A row is one batch of the library's records, as JSON Lines."""

    links: Connections = field(kw_only=True)

    def owners(self, place: Place) -> str:
        return self.key(place).removesuffix("batches") + "owners"

    async def read(self, redis: Redis, place: Place, cursor: int) -> tuple[int, Pairs]:
        names = await redis.lrange(self.key(place), cursor, cursor + 1)
        if not names:
            return 0, []
        batch = await self.links.files.get(batch_object(place.workspace, str(names[0])))
        return cursor + 1 if names[1:] else 0, [("", batch.decode())]

    def restored(self, place: Place, row: Row) -> list[Write | Blob]:
        batch = row.value.encode()
        for line in batch.splitlines():
            _check_record(line)
        name = hashlib.sha256(batch).hexdigest()
        return [
            Blob(batch_object(place.workspace, name), batch),
            Write("RPUSH", self.key(place), name),
            Write("HSET", self.owners(place), name, "restore"),
        ]


def check_ledger(row: Row) -> None:
    if row.key.startswith("retrieved "):
        datetime.fromisoformat(row.value)
    elif row.key.startswith("reach "):
        int(row.value)
    elif row.value.startswith("{") and not row.key.startswith("text "):
        _check_record(row.value)


def _check_record(stored: str | bytes) -> None:
    url = Record.model_validate_json(stored).url
    # An exported report links to it.
    require(not url or url.lower().startswith(("https://", "http://")), "a link is not to the web")

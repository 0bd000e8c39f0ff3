"""Libraries: immutable batches in the file store, listed in Redis, and indexed by each replica."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from redis.asyncio import Redis

from rounds_contracts.citations import find_ids
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import ImportReport, Record, Skipped
from rounds_research.library.fields import Item
from rounds_research.library.index import Index
from rounds_research.sources.base import Found
from rounds_shared.filestore import FileStore

BATCH_BYTES = 2**20
MOST_SKIPPED = 1000

# Lists a batch once, and returns the import that did. An import that was stopped lists nothing.
_LIST_BATCH = """#!lua flags=allow-oom
local batches, owners, stopped, name, import = KEYS[1], KEYS[2], KEYS[3], ARGV[1], ARGV[2]
if redis.call('EXISTS', stopped) == 1 then return false end
if redis.call('HSETNX', owners, name, import) == 1 then redis.call('RPUSH', batches, name) end
return redis.call('HGET', owners, name)
"""


def stopped_key(prefix: str, import_id: str) -> str:
    """Exists if the import's workspace was deleted while it ran."""
    return f"{prefix}:import:{import_id}:stopped"


def import_stopped() -> RoundsError:
    return RoundsError(Code.NOT_FOUND, "The workspace was deleted during the import.")


class Library:
    def __init__(self, redis: Redis, prefix: str, store: FileStore, folder: Path) -> None:
        self._redis, self._prefix, self._store, self._folder = redis, prefix, store, folder
        self._list_batch = redis.register_script(_LIST_BATCH)
        self._building: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._arriving: dict[str, str] = {}
        """For each workspace, the batch that an import on this replica is indexing."""

    async def add(
        self,
        workspace: str,
        items: Iterator[Item],
        import_id: str,
        on_progress: Callable[[int], Awaitable[None]],
    ) -> ImportReport:
        """A repeat under the same id stores nothing more, and gives the same report."""
        batcher, own = _Batcher(items), set()
        while batch := await asyncio.to_thread(batcher.next_batch):
            name = hashlib.sha256(batch).hexdigest()
            await self._store.put(batch_object(workspace, name), batch, durable=True)
            if await self._enter(workspace, name, import_id):
                own.add(name)
            await on_progress(batcher.read)
        index = await self._index(workspace)
        counts = await asyncio.to_thread(index.batches) if index else {}
        added = sum(counts[name] for name in own)
        return ImportReport(added=added, duplicates=batcher.read - added, skipped=batcher.skipped())

    async def search(self, workspace: str, query: str, limit: int) -> Found:
        """The records that best match any of the words."""
        index = await self._index(workspace)
        return await asyncio.to_thread(index.search, query, limit) if index else Found(0, [])

    async def browse(self, workspace: str, query: str | None, limit: int) -> Found:
        """The newest records, or those with these ids, or with all the words, or else with any."""
        if not (index := await self._index(workspace)):
            return Found(0, [])
        if query is None:
            return await asyncio.to_thread(index.newest, limit)
        if named := await asyncio.to_thread(index.find, find_ids(query)):
            return Found(len(named), list(named.values())[:limit])
        found = await asyncio.to_thread(index.search, query, limit, every_word=True)
        if found.total:
            return found
        found = await asyncio.to_thread(index.search, query, limit)
        warnings = ["No record has all of the words; these have some."] if found.total else []
        return Found(found.total, found.records, [*warnings, *found.warnings])

    async def find(self, workspace: str, ids: Sequence[str]) -> dict[str, Record]:
        index = await self._index(workspace) if ids else None
        return await asyncio.to_thread(index.find, ids) if index else {}

    async def _enter(self, workspace: str, name: str, import_id: str) -> bool:
        """List a batch and index it. False if another import had listed it."""
        keys = [self._key(workspace, "batches"), self._key(workspace, "owners")]
        keys.append(stopped_key(self._prefix, import_id))
        async with self._building[workspace]:
            if await self._catch_up(workspace):
                self._arriving[workspace] = name
            try:
                if not (owner := await self._list_batch(keys, [name, import_id])):
                    if not await self._redis.hexists(keys[1], name):
                        await self._store.delete(batch_object(workspace, name))
                    raise import_stopped()
                await self._catch_up(workspace)
            finally:
                self._arriving.pop(workspace, None)
        return bool(owner == import_id)

    async def tidy(self, only: str | None = None) -> None:
        """Drop what this replica has indexed of libraries that have been deleted."""
        stems = {path.name.partition(".")[0] for path in self._folder.glob("*.sqlite*")}
        for stem in stems & {only.encode().hex()} if only else stems:
            with suppress(ValueError):  # Some other file.
                await self._tidy(bytes.fromhex(stem).decode())

    async def _tidy(self, workspace: str) -> None:
        async with self._building[workspace]:
            index = self._open(workspace)
            if await self._redis.exists(self._key(workspace, "batches")):
                await self._compare(workspace, index)
            else:
                await asyncio.to_thread(index.remove)

    async def ids(self, workspace: str, after: int, limit: int) -> tuple[list[str], int]:
        index = await self._index(workspace)
        return await asyncio.to_thread(index.ids, after, limit) if index else ([], 0)

    async def _index(self, workspace: str) -> Index | None:
        """Brought up to date. None for an empty library."""
        arriving = self._arriving.get(workspace)
        if arriving and await self._only_lacks(workspace, arriving):
            # That import has not been reported yet, so agents need not wait for it.
            return self._open(workspace)
        async with self._building[workspace]:
            return await self._catch_up(workspace)

    async def _only_lacks(self, workspace: str, batch: str) -> bool:
        listed = await self._redis.lrange(self._key(workspace, "batches"), 0, -1)
        return set(listed) <= {batch, *await asyncio.to_thread(self._open(workspace).batches)}

    async def _catch_up(self, workspace: str) -> Index | None:
        if not await self._redis.exists(self._key(workspace, "batches")):
            return None
        index = self._open(workspace)
        applied, listed = await self._compare(workspace, index)
        for position, name in enumerate(listed[applied:], applied):
            batch = await self._store.get(batch_object(workspace, name))
            await asyncio.to_thread(index.apply, position, name, batch)
        return index

    async def _compare(self, workspace: str, index: Index) -> tuple[int, list[str]]:
        """How many of the listed batches the index has, and that list."""
        applied = list(await asyncio.to_thread(index.batches))
        listed = list(map(str, await self._redis.lrange(self._key(workspace, "batches"), 0, -1)))
        if listed[: len(applied)] != applied:
            # The workspace was deleted and used again, or Redis was restored from a backup.
            await asyncio.to_thread(index.clear)
            applied = []
        return len(applied), listed

    def _open(self, workspace: str) -> Index:
        # A workspace's name may differ from another's only in case, which some disks ignore.
        return Index(self._folder / f"{workspace.encode().hex()}.sqlite")

    def _key(self, workspace: str, name: str) -> str:
        return f"{self._prefix}:library:{workspace}:{name}"


def batch_object(workspace: str, name: str) -> str:
    return f"{workspace}/library/{name}.jsonl"


class _Batcher:
    def __init__(self, items: Iterator[Item]) -> None:
        self._items = items
        self._skipped: list[Skipped] = []
        self._unlisted = 0
        self.read = 0

    def next_batch(self) -> bytes:
        batch = bytearray()
        for item in self._items:
            if isinstance(item, Record):
                self.read += 1
                batch += item.model_dump_json(exclude_defaults=True).encode() + b"\n"
            elif len(self._skipped) < MOST_SKIPPED:
                self._skipped.append(item)
            else:
                self._unlisted += 1
            if len(batch) >= BATCH_BYTES:
                break
        return bytes(batch)

    def skipped(self) -> list[Skipped]:
        rest = Skipped(where="further on", reason=f"{self._unlisted:,} more records were skipped")
        return [*self._skipped, rest] if self._unlisted else self._skipped

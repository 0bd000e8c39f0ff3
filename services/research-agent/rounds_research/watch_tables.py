"""What an agent's watches remember, in that agent's tables."""

from collections.abc import Sequence

from rounds_contracts import limits
from rounds_contracts.citations import find_ids
from rounds_contracts.errors import RoundsError
from rounds_contracts.turns import HistoryMessage
from rounds_research.library.library import Library
from rounds_research.watches.news import Memory, Snapshot
from rounds_research.watches.run import Past
from rounds_shared.connections import Connections
from rounds_shared.database import promptly
from rounds_shared.runtime import changes
from rounds_shared.runtime.changes import Change
from rounds_shared.runtime.scripts import Address
from rounds_shared.runtime.store import Store

WATCHES, SEEN, NOTICES, IGNORED, CITED = TABLES = ("watches", "seen", "notices", "ignored", "cited")
# A large library is checked for retractions a part at a time.
IMPORTED_PER_RUN = 2000
_PROGRESS = "progress"
_PAPERS = ("PMID:", "DOI:", "PMC")
_NOT_CITING = ("search_sources", "read_source", "ignore_records")


class WatchTables:
    def __init__(self, links: Connections, store: Store, library: Library) -> None:
        self._redis, self._store, self._library = links.redis, store, library

    async def watches(self, address: Address) -> tuple[str, dict[str, str]]:
        """The agent's incarnation, and its watches as they are stored."""
        incarnation = await self._store.incarnation(address)
        if incarnation is None:
            raise RoundsError.not_found("Agent", address.agent)
        return incarnation, await self._table(address, WATCHES)

    async def ignore(self, address: Address, ids: Sequence[str]) -> None:
        await self.watches(address)
        if ids:
            async with promptly():
                await self._redis.sadd(self._store.key(address, IGNORED), *ids)

    async def recall(self, address: Address, watch: str) -> tuple[Past, list[Change]]:
        """With the changes that note how far the history and the library have now been read."""
        cited = await self._table(address, CITED)
        stored = cited.pop(_PROGRESS, None)
        at = Snapshot.model_validate_json(stored).facts if stored else {}
        fresh, position = await self._cited_since(address, int(at.get("position") or 0))
        imported, row = await self._library.ids(
            address.workspace, int(at.get("row") or 0), IMPORTED_PER_RUN
        )
        progress = Snapshot(id=_PROGRESS, facts={"position": position, "row": row})
        noted = [changes.put(CITED, _PROGRESS, progress)]
        noted += [changes.put(CITED, name, Snapshot(id=name)) for name in fresh]
        relied_on = dict.fromkeys([*cited, *fresh, *imported])
        past = Past(
            seen=_memory(await self._table(address, SEEN, f"{watch} ")),
            notices=_memory(await self._table(address, NOTICES)),
            ignored=set(map(str, await self._redis.smembers(self._store.key(address, IGNORED)))),
            relied_on=[name for name in relied_on if name.startswith(_PAPERS)],
        )
        return past, noted

    def remembering(self, watch: str, past: Past) -> list[Change]:
        seen = (changes.put(SEEN, f"{watch} {key}", s) for key, s in past.seen.updates.items())
        return [*seen, *(changes.put(NOTICES, key, s) for key, s in past.notices.updates.items())]

    async def forgetting(self, address: Address, watch: str) -> list[Change]:
        keys = await self._table(address, SEEN, f"{watch} ")
        return [changes.drop(SEEN, f"{watch} {key}") for key in keys]

    async def _cited_since(self, address: Address, position: int) -> tuple[set[str], int]:
        """The journal holds every answer, message and file that the agent has written."""
        ids: set[str] = set()
        while page := (await self._store.history(address, position, limits.PAGE_MESSAGES)).messages:
            ids.update(name for message in page for name in find_ids(_written(message)))
            position += len(page)
        return ids, position

    async def _table(self, address: Address, table: str, prefix: str = "") -> dict[str, str]:
        fields = self._redis.hscan_iter(self._store.key(address, table), f"{prefix}*", 1000)
        return {field.removeprefix(prefix): value async for field, value in fields}


def _memory(stored: dict[str, str]) -> Memory:
    return Memory({key: Snapshot.model_validate_json(value) for key, value in stored.items()})


def _written(message: HistoryMessage) -> str:
    if message.role != "assistant":
        return ""
    calls = [call.function for call in message.tool_calls or []]
    # In JSON, an id can run into the escape of a line break.
    sent = (call.arguments.replace("\\n", " ") for call in calls if call.name not in _NOT_CITING)
    return " ".join([message.content, *sent])

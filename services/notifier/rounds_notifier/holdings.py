"""What the notifier keeps of a workspace: its feed, and how far each channel has come."""

import itertools
from collections.abc import Sequence

from redis.asyncio import Redis

from rounds_contracts import subjects
from rounds_contracts.events import Event, FeedGrew
from rounds_contracts.workspaces import Erase, Erased, Row
from rounds_notifier import feed
from rounds_notifier.courier import Courier, starting_at
from rounds_shared.connections import Connections
from rounds_shared.workspaces.holdings import Holdings, Staged, matching, unlink_matching
from rounds_shared.workspaces.tables import (
    Blob,
    ListTable,
    Pairs,
    Place,
    Table,
    Write,
    holding,
    require,
)

# A script, because a deletion goes on at Redis's memory limit.
_REWIND = """#!lua flags=allow-oom
redis.call('DEL', KEYS[1])
redis.call('HSET', KEYS[1], unpack(ARGV))
"""


class _Events(ListTable):
    def restored(self, place: Place, row: Row) -> list[Write | Blob]:
        state = self.key(place).replace(":feed:", ":state:", 1)
        counted = Write("HINCRBY", state, "bytes", str(len(row.value.encode())))
        return [*super().restored(place, row), counted]


class _Dropped(Table):
    """How many events came before the oldest that is kept, so that each keeps its number."""

    async def size(self, redis: Redis, place: Place) -> int:
        return int(await redis.hget(self.key(place), "dropped") or 0)

    async def read(self, redis: Redis, place: Place, cursor: int) -> tuple[int, Pairs]:
        return 0, [("", str(await self.size(redis, place)))]

    def restored(self, place: Place, row: Row) -> list[Write | Blob]:
        require(0 <= int(row.value) < 2**40, "the count is out of range")
        return [Write("HSET", self.key(place), "dropped", str(int(row.value)))]


class FeedHoldings(Holdings):
    def __init__(self, links: Connections, couriers: Sequence[Courier]) -> None:
        self._couriers, self._rewind = couriers, links.redis.register_script(_REWIND)
        self._events = _Events("events", f"{links.prefix}:feed:{{workspace}}", holding(Event))
        self._dropped = _Dropped("dropped", f"{links.prefix}:state:{{workspace}}")
        super().__init__(links, [self._events, self._dropped])

    def roots(self, workspace: str) -> list[str]:
        return [self._events.key(Place(workspace, None))]

    async def verify(self, staged: Staged) -> None:
        """Also moves each channel to the restored feed's end, in the step that makes it appear."""
        count = await self.redis.llen(staged.key(self._events))
        size, dropped = await self.redis.hmget(staged.key(self._dropped), ["bytes", "dropped"])
        fits = count <= feed.MOST_EVENTS and int(size or 0) <= feed.MOST_BYTES
        require(fits, "the feed is too long")
        for key in await self._channels(staged.workspace) | self._configured(staged.workspace):
            await staged.add(self.redis, key, starting_at(int(dropped or 0) + count))

    async def resume(self, workspace: str) -> None:
        await self.links.bus.publish(subjects.FEED_GREW, FeedGrew(workspace=workspace))

    async def erase(self, wanted: Erase) -> Erased:
        if wanted.agent:
            return Erased(found=False)  # Its events are part of the workspace's conversation.
        workspace, prefix = wanted.workspace, self.prefix
        found = bool(await self.redis.unlink(*feed.keys_of(prefix, workspace)))
        found |= await unlink_matching(self.redis, f"{prefix}:smarthole:{workspace}:*")
        # A channel that the settings name stays, and gets the workspace's events from the first.
        for key in await self._channels(workspace) - self._configured(workspace):
            await self.redis.unlink(key)
        for key in self._configured(workspace):
            await self._rewind([key], itertools.chain(*starting_at(0).items()))
        await self.resume(workspace)
        return Erased(found=found)

    def _configured(self, workspace: str) -> set[str]:
        return {c.key for c in self._couriers if c.channel.workspace == workspace}

    async def _channels(self, workspace: str) -> set[str]:
        stored = matching(self.redis, f"{self.prefix}:channel:{workspace}:*")
        return {key async for keys in stored for key in keys if not key.endswith(":leader")}

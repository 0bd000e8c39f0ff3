"""What one service keeps of a workspace. Each service describes its own."""

import itertools
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from redis.asyncio import Redis

from rounds_contracts.workspaces import Erase, Erased
from rounds_shared.connections import Connections
from rounds_shared.workspaces.tables import Place, Table

SCAN_COUNT = 2000
STAGED_SECONDS = 6 * 3600


@dataclass(frozen=True)
class Staged:
    """The keys that a restore has written, and that nobody else sees yet."""

    workspace: str
    area: str
    """Precedes each key's real name."""
    keys: set[str]

    def key(self, table: Table, agent: str | None = None) -> str:
        return self.area + table.key(Place(self.workspace, agent))

    async def add(self, redis: Redis, key: str, fields: dict[str, str]) -> None:
        """One more hash, to be committed with the rest."""
        async with redis.pipeline() as together:
            together.hset(self.area + key, items=[*itertools.chain(*fields.items())])
            together.sadd(f"{self.area}keys", key)
            for name in (key, "keys"):
                together.expire(self.area + name, STAGED_SECONDS + 60)
            await together.execute()


class Holdings:
    """A backup has the rows of `tables` and nothing else, so a new kind of data needs a table."""

    def __init__(self, links: Connections, tables: Sequence[Table]) -> None:
        self.links, self.redis, self.prefix = links, links.redis, links.prefix
        self.tables = {table.name: table for table in tables}

    async def agents(self, workspace: str) -> list[str]:
        return []

    async def busy(self, workspace: str) -> str | None:
        """Work under way, in words."""
        return None

    def roots(self, workspace: str) -> list[str]:
        """Keys of which one exists as soon as anyone has used the workspace."""
        shared = (table for table in self.tables.values() if not table.per_agent)
        return [table.key(Place(workspace, None)) for table in shared]

    async def verify(self, staged: Staged) -> None:
        """Check what no single row shows, and raise `ValueError`. May stage derived keys."""

    async def resume(self, workspace: str) -> None:
        """Set the restored workspace going. May be repeated."""

    async def erase(self, wanted: Erase) -> Erased:
        raise NotImplementedError


async def matching(redis: Redis, pattern: str) -> AsyncIterator[list[str]]:
    """No workspace's name and no agent's id holds a character that is special in a pattern."""
    cursor = None
    while cursor != 0:
        cursor, keys = await redis.scan(cursor or 0, pattern, SCAN_COUNT)
        if keys:
            yield list(map(str, keys))


async def members(redis: Redis, key: str, pattern: str) -> list[str]:
    """Of a sorted set."""
    return [str(member) async for member, _ in redis.zscan_iter(key, pattern, SCAN_COUNT)]


async def unlink_matching(redis: Redis, *patterns: str) -> bool:
    """Whether there was any such key. Redis frees the memory in the background."""
    found = False
    for pattern in patterns:
        async for keys in matching(redis, pattern):
            found |= bool(await redis.unlink(*keys))
    return found

"""Every record that was retrieved in a workspace, as the source last sent it."""

from collections.abc import Sequence

from redis.asyncio import Redis

from rounds_contracts.records import Record
from rounds_research.records import public_ids

# A script, because accepted work goes on at Redis's memory limit.
_ENTER = """#!lua flags=allow-oom
for i = 1, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) end
"""


class Ledger:
    """One hash: a record under its own id, and that id under each of its other ones."""

    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis, self._prefix = redis, prefix
        self._enter = redis.register_script(_ENTER)

    async def enter(self, workspace: str, records: Sequence[Record]) -> None:
        pairs: list[str] = []
        for record in records:
            for name in public_ids(record):
                pairs += [name, record.model_dump_json() if name == record.id else record.id]
        if pairs:
            await self._enter([self._key(workspace)], pairs)

    async def find(self, workspace: str, ids: Sequence[str]) -> dict[str, Record]:
        stored = await self._read(workspace, ids)
        aliased = await self._read(workspace, [v for v in stored.values() if v[0] != "{"])
        return {n: Record.model_validate_json(aliased.get(v, v)) for n, v in stored.items()}

    async def _read(self, workspace: str, ids: Sequence[str]) -> dict[str, str]:
        values = await self._redis.hmget(self._key(workspace), list(ids)) if ids else []
        return {name: str(value) for name, value in zip(ids, values, strict=True) if value}

    def _key(self, workspace: str) -> str:
        return f"{self._prefix}:ledger:{workspace}"

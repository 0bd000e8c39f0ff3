"""A kind of stored data: where it is kept, how it is read as rows, and how a row is put back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import BaseModel
from redis.asyncio import Redis

from rounds_contracts.workspaces import Row

# Few, since one value can be megabytes.
AT_ONCE = 50


class Place(NamedTuple):
    workspace: str
    agent: str | None
    incarnation: str = ""
    """The one that a restored agent is given."""


class Write(NamedTuple):
    command: Literal["RPUSH", "SADD", "HSET", "ZADD", "HINCRBY"]
    key: str
    first: str
    second: str = ""


class Blob(NamedTuple):
    """An object for the file store."""

    key: str
    content: bytes


Pairs = list[tuple[str, str]]
Check = Callable[[Row], object]
"""Raises `ValueError` or `RoundsError` for a row that the service could not work with."""


def holding(model: type[BaseModel]) -> Check:
    return lambda row: model.model_validate_json(row.value)


def any_text(_: Row) -> None:
    pass


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


@dataclass(frozen=True)
class Table:
    """A Redis hash. A row never names a Redis key or an object: those come from its `Place`."""

    name: str
    template: str
    """The Redis key, with `{workspace}` and, for a table that each agent has, `{agent}`."""
    check: Check = any_text
    replaced: bool = False
    """It is small, and can change with no change in the size of any table."""
    counted_by: ClassVar[str] = "HLEN"

    @property
    def per_agent(self) -> bool:
        return "{agent}" in self.template

    def key(self, place: Place) -> str:
        return self.template.format(workspace=place.workspace, agent=place.agent)

    async def size(self, redis: Redis, place: Place) -> int:
        return int(await redis.execute_command(self.counted_by, self.key(place)))  # type: ignore[no-untyped-call]

    async def read(self, redis: Redis, place: Place, cursor: int) -> tuple[int, Pairs]:
        """The cursor to go on from, which is 0 at the end, and some keys with their values."""
        found: Any = await redis.hscan(self.key(place), cursor, count=AT_ONCE)
        return found[0], list(found[1].items())

    def restored(self, place: Place, row: Row) -> list[Write | Blob]:
        return [Write("HSET", self.key(place), row.key, row.value)]


class ListTable(Table):
    counted_by = "LLEN"

    async def read(self, redis: Redis, place: Place, cursor: int) -> tuple[int, Pairs]:
        values = await redis.lrange(self.key(place), cursor, cursor + AT_ONCE - 1)
        return cursor + AT_ONCE if len(values) == AT_ONCE else 0, [("", str(v)) for v in values]

    def restored(self, place: Place, row: Row) -> list[Write | Blob]:
        return [Write("RPUSH", self.key(place), row.value)]


class SetTable(Table):
    counted_by = "SCARD"

    async def read(self, redis: Redis, place: Place, cursor: int) -> tuple[int, Pairs]:
        cursor, members = await redis.sscan(self.key(place), cursor, count=AT_ONCE)
        return cursor, [(str(member), "") for member in members]

    def restored(self, place: Place, row: Row) -> list[Write | Blob]:
        return [Write("SADD", self.key(place), row.key)]

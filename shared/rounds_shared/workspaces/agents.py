"""What the runtime keeps of a workspace's agents, for both agent services.

A backup is taken with no work under way, so it has no mailbox, lease, outbox or high-water mark,
and no restore can start a turn or send a letter.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import Field
from redis.asyncio import Redis

from rounds_contracts import subjects
from rounds_contracts.base import COORDINATOR, Description, Frozen
from rounds_contracts.errors import RoundsError
from rounds_contracts.letters import Route
from rounds_contracts.turns import Origin, Question, Turn
from rounds_contracts.workspaces import Erase, Erased, Row
from rounds_shared.connections import Connections
from rounds_shared.conversation import entries
from rounds_shared.runtime.scripts import Address
from rounds_shared.runtime.store import Store
from rounds_shared.workspaces.holdings import Holdings, Staged, members, unlink_matching
from rounds_shared.workspaces.tables import (
    Blob,
    ListTable,
    Pairs,
    Place,
    SetTable,
    Table,
    Write,
    holding,
    require,
)

_MOST = 2**40


class Profile(Frozen):
    """The part of an agent's state that outlasts a turn. A stored format."""

    name: str = ""
    description: Description = ""
    rank: int = Field(0, ge=0, lt=_MOST, description="Its place in the list of agents")
    tokens: int = Field(0, ge=0, lt=2**62)
    base: int = Field(0, ge=0, description="The first journal entry that a model still sees")
    awaiting: bool = False


def agent_key(prefix: str, table: str) -> str:
    """The template for one of an agent's tables."""
    return f"{prefix}:agent:{{workspace}}/{{agent}}:{table}"


@dataclass(frozen=True)
class _Profiles(Table):
    registry: Table | None = None
    """None for the interaction agent, which is in no list."""

    async def size(self, redis: Redis, place: Place) -> int:
        """Not a count, but it differs for an agent that was deleted and made again."""
        return int(await redis.hget(self.key(place), "incarnation") or "0", 16)

    async def read(self, redis: Redis, place: Place, cursor: int) -> tuple[int, Pairs]:
        state: Any = await redis.hgetall(self.key(place))
        rank = self.registry and await redis.zrank(self.registry.key(place), str(place.agent))
        return 0, [("", Profile.model_validate(state | {"rank": rank or 0}).model_dump_json())]

    def restored(self, place: Place, row: Row) -> list[Write | Blob]:
        profile = Profile.model_validate_json(row.value)
        require((place.agent == COORDINATOR) != bool(self.registry), "it is not this service's")
        state = {"incarnation": place.incarnation, "tokens": profile.tokens, "base": profile.base}
        state |= {"awaiting": 1} if profile.awaiting else {}
        writes: list[Write | Blob] = []
        if self.registry:
            state |= {
                "made_by": "restore",
                "name": profile.name,
                "description": profile.description,
            }
            # Below zero, and so before any agent that is made later.
            score = str(profile.rank - _MOST)
            writes.append(Write("ZADD", self.registry.key(place), score, str(place.agent)))
        return writes + [Write("HSET", self.key(place), k, str(v)) for k, v in state.items()]


def _entry(row: Row) -> None:
    entries.load(row.value)


def _origin(row: Row) -> None:
    if row.value:
        Origin.model_validate_json(row.value)


class AgentHoldings(Holdings):
    def __init__(self, links: Connections, store: Store, more: Sequence[Table] = ()) -> None:
        prefix = links.prefix
        self.store, self.agenda = store, f"{prefix}:agenda"
        self._registry = Table("registry", f"{prefix}:agents:{{workspace}}")
        self._coordinators = links.service == subjects.INTERACTION
        listed_in = None if self._coordinators else self._registry
        tables = [
            _Profiles("profile", agent_key(prefix, "state"), replaced=True, registry=listed_in),
            ListTable("journal", agent_key(prefix, "journal"), _entry),
            ListTable("held", agent_key(prefix, "held"), _entry),
            Table("owed", agent_key(prefix, "owed"), _entry),
            Table("requests", agent_key(prefix, "requests")),
            Table("results", agent_key(prefix, "results"), holding(Turn)),
            Table("detached", agent_key(prefix, "detached"), _origin),
            SetTable("answered", agent_key(prefix, "answered")),
            Table("questions", f"{prefix}:questions:{{workspace}}", holding(Question)),
        ]
        super().__init__(links, [*tables, *more])

    async def agents(self, workspace: str) -> list[str]:
        if self._coordinators:
            return [COORDINATOR]
        listed = await self.redis.zrange(self._registry.key(Place(workspace, None)), 0, -1)
        return list(map(str, listed))

    async def busy(self, workspace: str) -> str | None:
        # In reverse, turns come first. They say more than the letters that they send.
        for item in sorted(await self._due(workspace), reverse=True):
            if item.startswith("turn "):
                return f"{item.partition('/')[2]} is working on a turn"
            if item.startswith("outbox "):
                return f"a message from {item.split('/')[2]} is on its way"
        return None

    def roots(self, workspace: str) -> list[str]:
        place = Place(workspace, COORDINATOR)
        own = [self._registry.key(place), self.tables["profile"].key(place)]
        return [*own, *super().roots(workspace)]

    def staged_agents(self, staged: Staged) -> set[str]:
        start = f"{self.prefix}:agent:{staged.workspace}/"
        own = (key.removeprefix(start) for key in staged.keys if key.startswith(start))
        return {key.partition(":")[0] for key in own}

    async def verify(self, staged: Staged) -> None:
        for agent in self.staged_agents(staged):
            base = await self.redis.hget(staged.key(self.tables["profile"], agent), "base")
            require(base, f"{agent} has no profile")
            length = await self.redis.llen(staged.key(self.tables["journal"], agent))
            require(int(base or 0) <= length, f"the journal of {agent} is too short")

    async def erase(self, wanted: Erase) -> Erased:
        if wanted.agent:
            raise RoundsError.not_found("Agent", wanted.agent)  # That has a subject of its own.
        workspace, prefix = wanted.workspace, self.prefix
        working = any(item.startswith("turn ") for item in await self._due(workspace))
        found = False
        # These first: with its state gone, no worker can write to an agent any more.
        for agent in await self.agents(workspace):
            with suppress(RoundsError):
                await self.store.delete(Address(workspace, agent))
                found = True
        outboxes = (f"{prefix}:outbox:{route}/{workspace}/*" for route in get_args(Route))
        found |= await unlink_matching(self.redis, f"{prefix}:agent:{workspace}/*", *outboxes)
        found |= bool(await self.redis.unlink(*self.roots(workspace)))
        if due := await self._due(workspace):
            await self.redis.zrem(self.agenda, *due)
        return Erased(found=found or bool(due), settles_in=self.settles_in if working else 0)

    @property
    def settles_in(self) -> float:
        """A worker that missed the signal learns of a deletion when it renews its lease."""
        return self.links.settings.lease_seconds / 3

    async def _due(self, workspace: str) -> list[str]:
        """The workspace's items on the agenda."""
        starts = ("turn ", "alarm ", *(f"outbox {route}/" for route in get_args(Route)))
        own = tuple(f"{start}{workspace}/" for start in starts)
        near = await members(self.redis, self.agenda, f"*[ /]{workspace}/*")
        return [item for item in near if item.startswith(own)]

"""What ao-messenger keeps of a workspace: its agents' writes, waiting for approval or settled."""

from dataclasses import dataclass, field

from redis.asyncio import Redis

from rounds_ao.store import Asker, Decision, Order, Progress, Store, Stored, approval_name
from rounds_contracts.ao import WAITING_APPROVALS, ApprovalId, Delivery, Write
from rounds_contracts.base import AgentId, Frozen
from rounds_contracts.workspaces import Erase, Erased, Row
from rounds_shared.connections import Connections
from rounds_shared.workspaces import tables
from rounds_shared.workspaces.holdings import SCAN_COUNT, Holdings, Staged, matching, members
from rounds_shared.workspaces.tables import Blob, ListTable, Pairs, Place, Table, require


class Asked(Frozen):
    """A stored format. It has no signed bytes, and no decision that could still be acted on."""

    id: ApprovalId
    agent: AgentId
    turn: str
    network: str
    write: Write


class Settled(Asked):
    decision: Decision
    delivery: Delivery


@dataclass(frozen=True)
class _Waiting(ListTable):
    store: Store = field(kw_only=True)

    async def read(self, redis: Redis, place: Place, cursor: int) -> tuple[int, Pairs]:
        waiting = await self.store.waiting(place.workspace)
        return 0, [("", _asked(stored).model_dump_json()) for stored in waiting]

    def restored(self, place: Place, row: Row) -> list[tables.Write | Blob]:
        asked = Asked.model_validate_json(row.value)
        name = approval_name(place.workspace, asked.id)
        return [
            tables.Write("HSET", self.store.key(name), "order", _order(place, asked)),
            tables.Write("RPUSH", self.key(place), name),
        ]


@dataclass(frozen=True)
class _Settled(Table):
    """Not one key, but one for each write."""

    store: Store = field(kw_only=True)

    async def size(self, redis: Redis, place: Place) -> int:
        return len({key async for keys in matching(redis, f"{self.key(place)}*") for key in keys})

    async def read(self, redis: Redis, place: Place, cursor: int) -> tuple[int, Pairs]:
        cursor, keys = await redis.scan(cursor, f"{self.key(place)}*", SCAN_COUNT)
        pairs = []
        for key in keys:
            stored = await self.store.find(self.store.name_in(str(key)))
            if stored and stored.decision:
                outcome = {"decision": stored.decision, "delivery": stored.progress.delivery}
                pairs.append(("", Settled(**dict(_asked(stored)) | outcome).model_dump_json()))
        return cursor, pairs

    def restored(self, place: Place, row: Row) -> list[tables.Write | Blob]:
        settled = Settled.model_validate_json(row.value)
        require(settled.delivery.status != "working", "a decided write must have an outcome")
        fields = {
            "order": _order(place, settled),
            "decision": settled.decision,
            "progress": Progress(delivery=settled.delivery).model_dump_json(),
        }
        return [tables.Write("HSET", self.key(place) + settled.id, *f) for f in fields.items()]


class AoHoldings(Holdings):
    """A restore puts nothing on the agenda. Only a person's decision does."""

    def __init__(self, links: Connections, store: Store) -> None:
        self._store, self._agenda = store, f"{links.prefix}:agenda"
        approvals = f"{links.prefix}:approvals:{{workspace}}"
        self._waiting = _Waiting("waiting", approvals, replaced=True, store=store)
        settled = _Settled("settled", store.key(approval_name("{workspace}", "")), store=store)
        super().__init__(links, [self._waiting, settled])

    async def busy(self, workspace: str) -> str | None:
        due = await members(self.redis, self._agenda, approval_name(workspace, "*"))
        return "an AO write is being sent" if due else None

    async def verify(self, staged: Staged) -> None:
        names = await self.redis.lrange(staged.key(self._waiting), 0, WAITING_APPROVALS)
        require(len(names) <= WAITING_APPROVALS, "too many approvals are waiting")
        require(len(names) == len(set(names)), "an approval is repeated")
        for key in (staged.area + self._store.key(str(name)) for name in names):
            require(not await self.redis.hexists(key, "decision"), "a settled write is waiting")

    async def erase(self, wanted: Erase) -> Erased:
        found = False
        pattern = self._store.key(approval_name(wanted.workspace, "*"))
        async for keys in matching(self.redis, pattern):
            for name in map(self._store.name_in, keys):
                stored = await self._store.find(name)
                if stored and wanted.agent in (None, _asked(stored).agent):
                    await self._store.erase(name, wanted.workspace, stored)
                    found = True
        return Erased(found=found)


def _asked(stored: Stored) -> Asked:
    order, asker = stored.order, stored.order.asker
    assert asker
    return Asked(
        id=asker.approval,
        agent=asker.agent,
        turn=asker.turn,
        network=order.network,
        write=order.write,
    )


def _order(place: Place, asked: Asked) -> str:
    asker = Asker(workspace=place.workspace, agent=asked.agent, turn=asked.turn, approval=asked.id)
    return Order(write=asked.write, network=asked.network, asker=asker).model_dump_json()

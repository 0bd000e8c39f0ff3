"""Writes in Redis: what was asked for, what was decided, and how far each has come."""

import uuid
from importlib.resources import files
from typing import Any, Literal

from redis.asyncio import Redis

from rounds_ao.networks.base import Receipt
from rounds_contracts.agents import AgentRef
from rounds_contracts.ao import WAITING_APPROVALS, Delivery, Write
from rounds_contracts.base import Frozen
from rounds_contracts.errors import Code, RoundsError

Decision = Literal["approved", "refused"]


class Asker(AgentRef):
    turn: str
    approval: str


class Order(Frozen):
    """Never changes once stored. This and `Progress` are stored formats."""

    write: Write
    network: str
    asker: Asker | None = None


class Progress(Frozen):
    delivery: Delivery = Delivery(status="working")
    item: str | None = None
    """The signed bytes in base64url, stored before they are posted and until they have arrived."""
    sender: str = ""
    receipt: Receipt | None = None


class Stored(Frozen):
    order: Order
    decision: Decision | None
    progress: Progress


class LeaseLostError(Exception):
    pass


def approval_name(workspace: str, approval: str) -> str:
    return f"approval/{workspace}/{approval}"


class Store:
    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis, self._prefix = redis, prefix
        self._scripts = {
            name: redis.register_script(_source(name))
            for name in ("add", "decide", "claim", "save", "due", "erase", "position")
        }

    async def run(self, script: str, name: str, *arguments: str | int) -> Any:
        return await self._scripts[script](args=[self._prefix, name, *arguments])

    async def add(self, name: str, order: Order) -> None:
        """Does nothing if the name is taken."""
        waiting = self._waiting(order.asker.workspace) if order.asker else ""
        verdict = await self.run("add", name, order.model_dump_json(), waiting, WAITING_APPROVALS)
        if verdict == "full":
            message = f"This workspace is at the limit of {WAITING_APPROVALS} waiting approvals."
            raise RoundsError(Code.LIMIT_EXCEEDED, message)

    async def find(self, name: str) -> Stored | None:
        fields = ["order", "decision", "progress"]
        order, decision, progress = await self._redis.hmget(self.key(name), fields)
        if order is None:
            return None
        return Stored(
            order=Order.model_validate_json(order),
            decision=decision,
            progress=Progress.model_validate_json(progress or "{}"),
        )

    async def get(self, name: str) -> Stored:
        if not (stored := await self.find(name)):
            raise RoundsError(Code.NOT_FOUND, "The write was deleted with its agent or workspace.")
        return stored

    async def erase(self, name: str, workspace: str, stored: Stored) -> None:
        message_id = stored.progress.delivery.message_id or ""
        await self.run("erase", name, self._waiting(workspace), message_id)

    def key(self, name: str) -> str:
        return f"{self._prefix}:write:{name}"

    def name_in(self, key: str) -> str:
        return key.removeprefix(self.key(""))

    async def waiting(self, workspace: str) -> list[Stored]:
        names = await self._redis.lrange(self._waiting(workspace), 0, -1)
        return [stored for name in names if (stored := await self.find(str(name)))]

    async def decide(self, name: str, workspace: str, decision: Decision) -> None:
        await self.run("decide", name, decision, self._waiting(workspace))

    async def due(self, most: int) -> list[str]:
        return list(await self.run("due", "", most))

    async def close(self, name: str) -> None:
        await self._redis.zrem(f"{self._prefix}:agenda", name)

    async def note_position(self, message_id: str, position: str) -> None:
        await self.run("position", message_id, position)

    async def position(self, message_id: str) -> str:
        return str(await self._redis.hget(f"{self._prefix}:positions", message_id) or message_id)

    def _waiting(self, workspace: str) -> str:
        return f"{self._prefix}:approvals:{workspace}"


class Lease:
    """The right to work on one write. Redis refuses progress from any earlier holder."""

    def __init__(self, store: Store, name: str, seconds: float) -> None:
        self._store, self._name = store, name
        self._terms = (uuid.uuid4().hex, int(seconds * 1000))

    async def claim(self) -> bool:
        return bool(await self._store.run("claim", self._name, *self._terms))

    async def renew(self) -> None:
        await self._store.run("save", self._name, *self._terms)

    async def save(self, progress: Progress) -> None:
        if not await self._store.run("save", self._name, *self._terms, progress.model_dump_json()):
            raise LeaseLostError


def _source(script: str) -> str:
    # Past Redis's memory limit, only new work is refused.
    header = "#!lua" if script == "add" else "#!lua flags=allow-oom"
    parts = (files(__package__) / "lua" / f"{part}.lua" for part in ("prelude", script))
    return "\n".join([header, *(part.read_text("utf-8") for part in parts)])

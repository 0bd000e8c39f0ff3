"""The right to run one agent's turns. Redis refuses every write made under an older lease."""

import asyncio
import itertools
import uuid
from collections.abc import Iterable
from dataclasses import dataclass

from rounds_shared.conversation import entries
from rounds_shared.conversation.context import Context
from rounds_shared.conversation.entries import Entry
from rounds_shared.runtime.changes import Change
from rounds_shared.runtime.scripts import Address, Scripts
from rounds_shared.settings import Settings


class RefusedError(Exception):
    """The lease was lost, the turn was cancelled, or the journal has moved on."""


@dataclass(frozen=True)
class Agent:
    address: Address
    incarnation: str
    name: str
    description: str


@dataclass(frozen=True)
class Memory:
    """What a worker remembers of an agent between turns."""

    incarnation: str
    context: Context


@dataclass(frozen=True)
class Assignment:
    agent: Agent
    turn: str
    context: Context
    cancelled: bool
    crashes: int


class Lease:
    def __init__(
        self, scripts: Scripts, settings: Settings, address: Address, memory: Memory | None
    ) -> None:
        self._run, self._address = scripts.run, address
        self._context_tokens = settings.context_tokens
        self._milliseconds = int(settings.lease_seconds * 1000)
        self._claim, self._fence = uuid.uuid4().hex, ""
        self._idle = False
        self._writing = asyncio.Lock()
        self.memory = memory

    async def begin(self) -> Assignment | None:
        """The turn to start or resume. None if there is none, or another worker has the agent."""
        if self._idle:
            return None  # The last turn's end found the mailbox empty, and gave the lease up.
        known = (self.memory.incarnation, self.memory.context.end) if self.memory else ("", 0)
        verdict, *found = await self._run(
            "begin", self._address, self._claim, self._milliseconds, *known
        )
        if verdict != "ok":
            return None
        incarnation, self._fence, turn, cancelled, (name, about, crashes), start, tail = found
        if not self.memory or known != (incarnation, start):
            self.memory = Memory(incarnation, Context(start, self._context_tokens))
        self.memory.context.extend(map(entries.load, tail))
        agent = Agent(self._address, incarnation, name or self._address.agent, about or "")
        return Assignment(agent, turn, self.memory.context, bool(cancelled), int(crashes or 0))

    async def commit(
        self, work: Assignment, entry: Entry | None, changes: Iterable[Change] = ()
    ) -> None:
        entry = entry and entry.model_copy(update={"turn": work.turn})
        async with self._writing:
            (verdict,) = await self._run(
                "commit",
                self._address,
                self._fence,
                work.turn,
                "closing" if work.cancelled else "",
                work.context.end,
                entries.dump(entry) if entry else "",
                *itertools.chain.from_iterable(changes),
            )
            if verdict not in ("ok", "idle"):
                raise RefusedError(verdict)
            self._idle = verdict == "idle"
            work.context.extend([entry] if entry else [])

    async def renew(self, work: Assignment) -> bool:
        """Whether the turn should go on as it is."""
        (verdict,) = await self._run("renew", self._address, self._fence, self._milliseconds)
        return bool(verdict == "ok" or (verdict == "cancelled" and work.cancelled))

    async def release(self) -> None:
        await self._run("release", self._address, self._claim)

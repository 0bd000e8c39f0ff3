"""Hosts one kind of agent in a service: accepts messages, runs turns, and works the agenda."""

import asyncio
import random
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from functools import partial

import structlog

from rounds_contracts import subjects
from rounds_contracts.agents import AgentRef
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.turns import (
    AwaitTurn,
    History,
    Question,
    ReadHistory,
    SendMessage,
    Turn,
    TurnRef,
)
from rounds_shared import metrics, tracing
from rounds_shared.connections import Connections
from rounds_shared.runtime import outbox
from rounds_shared.runtime.role import Role
from rounds_shared.runtime.scripts import NOBODY, Address, Scripts
from rounds_shared.runtime.store import Store
from rounds_shared.runtime.worker import Worker
from rounds_shared.signals import Signal, Signals, pause
from rounds_shared.tasks import Runs, Tasks

log = structlog.get_logger()

AGENDA_SECONDS = 0.5
AGENDA_BATCH = 1000
BACKLOG_SECONDS = 5
BACKLOG_ITEMS = 10_000
# Beyond this many agents at work, the rest wait on the agenda for any replica.
MOST_AGENTS = 2000
# Many alarms are set for the same minute, and their work shares the sources' rate limits.
MOST_ALARMS = 8
ALARM_RETRY_SECONDS = 60


def address_of(agent: AgentRef) -> Address:
    return Address(agent.workspace, agent.agent)


class Host:
    def __init__(self, links: Connections) -> None:
        self._links = links
        self._tasks, self._signals = Tasks(), Signals()
        self._outboxes = outbox.Outboxes(links, self._tasks)
        self._scripts = Scripts(links.redis, links.prefix, self._outboxes.nudge)
        self._turns: Runs[Address] | None = None
        self._alarms = Runs[str](self._tasks, self._ring)
        self._role: Role | None = None
        coordinators = links.service == subjects.INTERACTION
        self.store = Store(links.redis, links.prefix, self._scripts, coordinators=coordinators)

    @asynccontextmanager
    async def running(self, role: Role) -> AsyncIterator[None]:
        """Connects the bus. On leaving, turns in flight are handed to the other replicas."""
        links = self._links
        links.bus.listen(
            subjects.CONFIRMATIONS[links.service], partial(outbox.forget, self._scripts)
        )
        self._role = role
        worker = Worker(links, self._scripts, self._signals, role, self._tasks)
        async with links.redis.pubsub() as pubsub:
            await pubsub.subscribe(f"{links.prefix}:signals")

            async def pass_signals_on() -> None:
                async for message in pubsub.listen():
                    if message["type"] != "message":
                        continue
                    name, _, news = message["data"].partition("\n")
                    self._signals.fire(name, news)
                    if name.startswith("deleted "):
                        worker.forget(Address(*name.removeprefix("deleted ").split("/")))

            # Turns stop before the bus does, and again after, in case a last request sent a letter.
            async with aclosing(self._tasks), links.bus.connected(), aclosing(self._tasks):
                self._turns = Runs(self._tasks, worker.drain)
                self._tasks.repeat(pass_signals_on, 1)
                self._tasks.repeat(self._take_due, AGENDA_SECONDS / 2)
                self._tasks.repeat(self._measure_backlog, BACKLOG_SECONDS)
                try:
                    yield
                finally:
                    self._turns = None
                    await links.bus.stop_listening()
                    # Those who wait are told "working", and ask another replica.
                    self._signals.fire_all()

    async def message(self, message: SendMessage, others: Sequence[Question] = ()) -> Turn:
        """Accept a message, and wait a while for its turn. `others` are other agents' questions."""
        address = address_of(message)
        if message.reply_to and not message.origin.from_person:
            raise RoundsError(Code.INVALID_REQUEST, "Only a person can answer a question.")
        own = {tool.name for tool in self._role.tools} if self._role else set()
        if taken := [tool.name for tool in message.tools if tool.name in own]:
            reason = f"{message.agent} has a tool named {taken[0]} itself. Rename yours."
            raise RoundsError(Code.INVALID_REQUEST, reason, "tools")
        with self._signals.watch(f"turn {address}/{message.id}") as finished:
            # The worker's first script queues just behind this one, and shares its trip and sync.
            self._work_on(address)
            try:
                turn = await self.store.accept(message, others)
            except RoundsError as error:
                full = error.code == Code.STORAGE_FULL
                if not (full and await self.store.owner(address, message.id)):
                    raise
                turn = await self.store.status(address, message.id)
            if turn.status == "working" and address not in (self._turns or ()):
                self._work_on(address)
            return await self._settled(turn, message, finished)

    async def turn(self, wanted: AwaitTurn) -> Turn:
        address = address_of(wanted)
        with self._signals.watch(f"turn {address}/{wanted.id}") as finished:
            return await self._settled(
                await self.store.status(address, wanted.id), wanted, finished
            )

    async def cancel(self, turn: TurnRef) -> Turn:
        return await self.store.cancel(address_of(turn), turn.id)

    async def history(self, page: ReadHistory) -> History:
        return await self.store.history(address_of(page), page.after, page.limit)

    async def _settled(self, turn: Turn, wanted: AwaitTurn, finished: Signal) -> Turn:
        if turn.status != "working" or not wanted.wait or self._turns is None:
            return turn
        await pause(finished, wanted.wait)
        if finished.news:
            return Turn.model_validate_json(finished.news)
        return await self.store.status(address_of(wanted), wanted.id)

    def _work_on(self, address: Address) -> None:
        if self._turns is not None and len(self._turns) < MOST_AGENTS:
            self._turns.nudge(address)

    async def _take_due(self) -> None:
        _, due = await self._scripts.run("due", NOBODY, AGENDA_BATCH)
        for item in due:
            kind, name = item.split(" ")
            if kind == "turn":
                self._work_on(Address(*name.split("/")))
            elif kind == "outbox":
                self._outboxes.nudge(name)
            elif len(self._alarms) < MOST_ALARMS and name not in self._alarms:
                self._alarms.nudge(name)
        # On a steady beat, a replica too busy for an item would be first to it each time it is due.
        await asyncio.sleep(random.uniform(0, AGENDA_SECONDS))

    async def _measure_backlog(self) -> None:
        horizon = int(self._links.settings.lease_seconds * 1000) + 2000
        _, messages, letters = await self._scripts.run("backlog", NOBODY, horizon, BACKLOG_ITEMS)
        metrics.MESSAGES_WAITING.labels(self._links.service).set(messages)
        metrics.LETTERS_WAITING.labels(self._links.service).set(letters)

    async def _ring(self, name: str) -> None:
        workspace, agent, alarm = name.split("/")
        if self._role and self._role.on_alarm:
            try:
                with tracing.span("watch", {"rounds.workspace": workspace}, parent=""):
                    await self._role.on_alarm(Address(workspace, agent), alarm)
            except Exception:
                # The alarm stays due, and must not make this replica try again at once.
                log.exception("alarm failed", alarm=name)
                await asyncio.sleep(ALARM_RETRY_SECONDS)

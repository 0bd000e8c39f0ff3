"""Agents' state in Redis, as requests see it. A turn's own writes are in `lease`."""

import hashlib
import itertools
import uuid
from collections.abc import Sequence
from typing import Any

from redis.asyncio import Redis

from rounds_contracts import limits
from rounds_contracts.agents import AgentSummary, CreateAgent
from rounds_contracts.base import COORDINATOR
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.events import Event
from rounds_contracts.turns import History, Question, SendMessage, Turn
from rounds_shared.conversation import entries
from rounds_shared.conversation.entries import UserEntry
from rounds_shared.runtime.changes import Change
from rounds_shared.runtime.scripts import Address, Scripts

PAGE_BYTES = 16 * 2**20
CANCELLED = "This turn was cancelled."


class Store:
    def __init__(self, redis: Redis, prefix: str, scripts: Scripts, *, coordinators: bool) -> None:
        self._redis, self._prefix, self._run = redis, prefix, scripts.run
        self._coordinators = coordinators

    def _newborn(self, address: Address) -> str:
        """An interaction agent exists from first use; a research agent has to be created."""
        return uuid.uuid4().hex if self._coordinators and address.agent == COORDINATOR else ""

    def key(self, address: Address, name: str) -> str:
        return f"{self._prefix}:agent:{address}:{name}"

    async def accept(self, message: SendMessage, others: Sequence[Question]) -> Turn:
        """`others` are other agents' open questions, which the message may answer."""
        address = Address(message.workspace, message.agent)
        # Usually no question is open, so they are read only if the script says that some are.
        verdict, *result = await self._accept(message, others, heed=message.origin.from_person)
        if verdict == "questions":
            own = [q for q in await self.questions(message.workspace) if q.agent == message.agent]
            if message.seen_questions is not None:
                own = [q for q in own if q.id in message.seen_questions]
            verdict, *result = await self._accept(message, [*own, *others], heed=False)
        _check(verdict, address, message.id, message.reply_to)
        return _turn(address, message.id, *result)

    async def _accept(
        self, message: SendMessage, questions: Sequence[Question], *, heed: bool
    ) -> list[Any]:
        address = Address(message.workspace, message.agent)
        said = [str(message.reply_to), message.message, *(r.content for r in message.results)]
        digest = hashlib.sha256("\n".join(said).encode()).hexdigest()[:24]
        detaching = message.delegated and message.relayed
        lines = [entries.dump(entry) for entry in entries.opening(message, questions)]
        if not message.message:
            lines.append("")
        return await self._run(
            "accept",
            address,
            self._newborn(address),
            message.id,
            digest,
            "\n".join(lines),
            message.reply_to or "",
            "" if detaching else limits.WAITING_MESSAGES,
            message.origin.model_dump_json() if message.relayed else "",
            "heed" if heed else "",
            *(result.tool_call_id for result in message.results),
            new_work=not message.delegated,
        )

    async def status(self, address: Address, turn: str) -> Turn:
        verdict, *result = await self._run("status", address, self._newborn(address), turn)
        _check(verdict, address, turn)
        return _turn(address, turn, *result)

    async def cancel(self, address: Address, turn: str) -> Turn:
        cancelled = Turn(id=turn, agent=address.agent, status="cancelled", message=CANCELLED)
        stored = cancelled.model_dump_json(exclude_defaults=True)
        verdict, *result = await self._run("cancel", address, self._newborn(address), turn, stored)
        _check(verdict, address, turn)
        return _turn(address, turn, *result)

    async def hear(
        self, address: Address, sender: str, number: int, relay: tuple[UserEntry, Event | None]
    ) -> int:
        """Take a relay if it is the sender's next. Returns how many have been taken from it."""
        entry, event = entries.dump(relay[0]), relay[1].model_dump_json() if relay[1] else ""
        _, heard = await self._run(
            "hear", address, self._newborn(address), sender, number, entry, event
        )
        return int(heard)

    async def history(self, address: Address, after: int, limit: int) -> History:
        verdict, *found = await self._run(
            "history", address, self._newborn(address), after, limit, PAGE_BYTES
        )
        _check(verdict, address)
        total, page = found
        messages = [entries.as_message(i, entries.load(raw)) for i, raw in enumerate(page, after)]
        return History(total=total, messages=messages)

    async def questions(self, workspace: str) -> list[Question]:
        stored = await self._redis.hvals(f"{self._prefix}:questions:{workspace}")
        return sorted(map(Question.model_validate_json, stored), key=lambda q: (len(q.id), q.id))

    async def waiting(self, address: Address) -> int:
        return await self._redis.llen(self.key(address, "mailbox"))

    async def hand_over(self, address: Address, turn: str, agent: str) -> None:
        """Note that the turn with this id runs at another agent."""
        await self._redis.hsetnx(self.key(address, "requests"), turn, f"@{agent}")

    async def owner(self, address: Address, turn: str) -> str | None:
        """The agent that has the turn with this id, if it was sent to this address."""
        stored = await self._redis.hget(self.key(address, "requests"), turn)
        if stored is None:
            return None
        return str(stored)[1:] if str(stored).startswith("@") else address.agent

    async def incarnation(self, address: Address) -> str | None:
        found = await self._redis.hget(self.key(address, "state"), "incarnation")
        return str(found) if found else None

    async def create(self, address: Address, agent: CreateAgent) -> None:
        if address.agent == COORDINATOR:
            _check("exists", address)
        brief = entries.dump(UserEntry(content=agent.brief)) if agent.brief else ""
        fields = uuid.uuid4().hex, agent.key, agent.name, agent.description, brief
        (verdict,) = await self._run("create", address, *fields, new_work=True)
        _check(verdict, address)

    async def amend(
        self, address: Address, incarnation: str, expected: str, changes: Sequence[Change]
    ) -> bool:
        """Makes all the changes, unless the first one's field no longer holds `expected`."""
        flat = itertools.chain.from_iterable(changes)
        (verdict,) = await self._run("amend", address, incarnation, expected, *flat)
        _check(verdict, address)
        return bool(verdict == "ok")

    async def forget_alarm(self, address: Address, name: str) -> None:
        await self._redis.zrem(f"{self._prefix}:agenda", f"alarm {address}/{name}")

    async def delete(self, address: Address, *tables: str) -> None:
        (verdict,) = await self._run("delete", address, *tables)
        _check(verdict, address)

    async def agents(self, workspace: str) -> list[AgentSummary]:
        _, rows = await self._run("list", Address(workspace, ""))
        return [
            AgentSummary(
                id=agent,
                name=name,
                description=about,
                message_count=count,
                turn=turn,
                tokens=tokens or 0,
            )
            for agent, count, name, about, turn, tokens in rows
        ]


def _turn(address: Address, turn: str, result: str | None) -> Turn:
    if result:
        return Turn.model_validate_json(result)
    return Turn(id=turn, agent=address.agent, status="working")


def id_conflict(turn: str) -> RoundsError:
    return RoundsError(Code.ID_CONFLICT, f"The id {turn} was used for another message.", "id")


def _check(verdict: str, address: Address, turn: str = "", question: str | None = None) -> None:
    match verdict:
        case "no_agent":
            raise RoundsError.not_found("Agent", address.agent)
        case "no_turn":
            raise RoundsError.not_found("Turn", turn)
        case "no_question":
            raise RoundsError.not_found("Question", str(question))
        case "exists":
            raise RoundsError(Code.AGENT_EXISTS, f"Agent already exists: {address.agent}", "name")
        case "conflict":
            raise id_conflict(turn)
        case "answered":
            message = f"Question already answered: {question}"
            raise RoundsError(Code.ALREADY_ANSWERED, message, "reply_to")
        case "no_call":
            message = f"{address.agent} waits for no such result: a later message closed its calls."
            raise RoundsError(Code.UNKNOWN_CALL, message, "messages")
        case "full":
            limit = f"{limits.WAITING_MESSAGES:,} waiting messages"
            raise RoundsError(Code.MAILBOX_FULL, f"{address.agent} is at the limit of {limit}.")

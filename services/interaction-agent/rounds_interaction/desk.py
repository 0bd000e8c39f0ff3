"""What reaches a workspace's interaction agent from outside: messages, answers and relays."""

from contextlib import suppress

from rounds_contracts import subjects
from rounds_contracts.agents import InWorkspace
from rounds_contracts.base import COORDINATOR, agent_id
from rounds_contracts.checks import Review, Reviewed
from rounds_contracts.citations import cited_ids
from rounds_contracts.errors import RoundsError
from rounds_contracts.events import Event
from rounds_contracts.letters import Letters, Relay
from rounds_contracts.turns import AwaitTurn, Question, Questions, SendMessage, Turn, TurnRef, asker
from rounds_shared.bus import Bus
from rounds_shared.conversation.entries import UserEntry
from rounds_shared.runtime.host import Host, address_of
from rounds_shared.runtime.scripts import Address
from rounds_shared.runtime.store import id_conflict

QUESTIONS_SECONDS = 0.5
REVIEW_SECONDS = 20
# An answer may cite many full texts, each of which is indexed when it is first cited.
REPLY_SECONDS = 15
UNCHECKED = "Citation check: not made, because research-agent failed or is not answering."


class Desk:
    def __init__(self, bus: Bus, host: Host) -> None:
        self._bus, self._host, self._store = bus, host, host.store

    async def message(self, message: SendMessage) -> Turn:
        agent = asker(message.reply_to) if message.reply_to else COORDINATOR
        if agent == COORDINATOR:
            return await self._host.message(message, await self._their_questions(message.workspace))
        if not agent or agent != agent_id(agent)[:100] or agent == message.reply_to:
            raise RoundsError.not_found("Question", str(message.reply_to))
        return await self._forward(message, agent)

    async def turn(self, wanted: AwaitTurn) -> Turn:
        agent = await self._store.owner(address_of(wanted), wanted.id)
        if agent in (None, COORDINATOR):
            return await self._host.turn(wanted)
        theirs = wanted.model_copy(update={"agent": agent})
        return await self._bus.ask(subjects.SPECIALIST.turn, theirs)

    async def cancel(self, wanted: TurnRef) -> Turn:
        agent = await self._store.owner(address_of(wanted), wanted.id)
        if agent not in (None, COORDINATOR):
            theirs = wanted.model_copy(update={"agent": agent})
            return await self._bus.ask(subjects.SPECIALIST.cancel, theirs)
        turn = await self._host.cancel(wanted)
        # The turn had ended, but not the delegations that it stopped waiting for.
        for late in turn.pending:
            theirs = wanted.model_copy(update={"agent": late.agent, "id": late.turn})
            await self._bus.ask(subjects.SPECIALIST.cancel, theirs)
        return turn

    async def questions(self, wanted: InWorkspace) -> Questions:
        return Questions(questions=await self._store.questions(wanted.workspace))

    async def hear(self, letters: Letters[Relay]) -> int:
        sender, heard = letters.sender, 0
        address = Address(sender.workspace, COORDINATOR)
        for number, relay in enumerate(letters.bodies, letters.first):
            heard = await self._store.hear(address, sender.key, number, _told(sender.agent, relay))
        return heard

    async def review(self, workspace: str, text: str) -> Reviewed:
        text = text.replace(f"\n\n{UNCHECKED}", "")
        if not cited_ids(text):
            return Reviewed(text=text)
        try:
            request = Review(workspace=workspace, text=text)
            return await self._bus.insist(subjects.REVIEW, request, REVIEW_SECONDS, REPLY_SECONDS)
        except RoundsError:
            return Reviewed(text=f"{text}\n\n{UNCHECKED}")

    async def _their_questions(self, workspace: str) -> list[Question]:
        """The research agents' open questions. A message is accepted even if they are away."""
        with suppress(RoundsError):
            wanted = InWorkspace(workspace=workspace)
            theirs = await self._bus.ask(subjects.SPECIALIST.questions, wanted, QUESTIONS_SECONDS)
            return theirs.questions
        return []

    async def _forward(self, message: SendMessage, agent: str) -> Turn:
        """An answer goes straight to the agent that asked, whose reply is relayed back here."""
        address = address_of(message)
        if await self._store.owner(address, message.id) not in (None, agent):
            raise id_conflict(message.id)
        forwarded = message.model_copy(update={"agent": agent, "relayed": True, "wait": 0})
        turn = await self._bus.ask(subjects.SPECIALIST.message, forwarded)
        await self._store.hand_over(address, message.id, agent)
        return turn


def _told(agent: str, relay: Relay) -> tuple[UserEntry, Event | None]:
    origin, outcome = relay.origin, relay.outcome
    text = outcome.message if outcome else relay.note
    entry = UserEntry(content=f"Agent {agent} reports: {text}")
    if outcome and outcome.id == origin.turn:
        return entry, None  # The user's own turn, which has a `turn` event.
    event = Event(
        kind="relay",
        agent=agent,
        turn=origin.turn,
        channel=origin.channel,
        text=text,
        priority=relay.priority,
        status=outcome.status if outcome else None,
    )
    return entry, event

"""Hands a message to a research agent and waits, or arranges for its answer to be relayed."""

import asyncio
import time

from pydantic import Field

from rounds_contracts import limits, subjects
from rounds_contracts.base import AgentName, Text, TurnId, agent_id
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.letters import Control
from rounds_contracts.turns import Delegation, SendMessage, Trace, Turn, TurnRef
from rounds_shared.bus import Bus
from rounds_shared.runtime import changes
from rounds_shared.runtime.store import Store
from rounds_shared.runtime.tools import Arguments, Call, Outcome

# How long a delegation may hold up a user who has written again.
PATIENCE_SECONDS = 10


class MessageToResearchAgent(Arguments):
    """Send a research agent a request, and wait for its answer."""

    agent_id: AgentName
    message: Text
    reply_to: TurnId | None = Field(None, description="The id of the question that this answers")

    @property
    def agent(self) -> str:
        return agent_id(self.agent_id)

    def step(self) -> str:
        return f"Asking {self.agent}"

    def lane(self) -> str:
        return self.agent

    def undo(self, call: Call) -> Control:
        return Control(cancel=TurnRef(workspace=call.workspace, agent=self.agent, id=call.key))


class Delegator:
    def __init__(self, bus: Bus, store: Store, timeout: float) -> None:
        self._bus, self._store, self._timeout = bus, store, timeout

    async def run(self, arguments: MessageToResearchAgent, call: Call) -> Outcome:
        if arguments.reply_to and arguments.reply_to not in call.seen_questions:
            # Small models make an id up, and repeat the call until told what to change.
            reason = f"The user's message answers no question with the id {arguments.reply_to}."
            raise RoundsError(Code.INVALID_REQUEST, f"{reason} Send it without reply_to.")
        message = SendMessage(
            workspace=call.workspace,
            agent=arguments.agent,
            id=call.key,
            message=arguments.message,
            reply_to=arguments.reply_to,
            origin=call.origin,
            delegated=True,
            seen_questions=list(call.seen_questions),
            token_budget=call.token_share,
        )
        # From the journaled time of the call, so that a restart does not extend them.
        deadline, impatient = call.made_at + self._timeout, call.made_at + PATIENCE_SECONDS
        reached = False
        while True:
            until = min(deadline, impatient) if time.time() < impatient else deadline
            turn = await self._ask(message, until - time.time())
            if turn and turn.status != "working":
                return _answered(turn)
            reached = reached or turn is not None
            if time.time() >= deadline:
                return _detached(message, f"Timed out after {self._timeout:g} s", reached)
            if time.time() >= impatient and await self._store.waiting(call.agent.address):
                return _detached(message, "Stopped waiting, as the user has written again", reached)

    async def _ask(self, message: SendMessage, seconds: float) -> Turn | None:
        """None if the service is away."""
        waiting = message.model_copy(update={"wait": max(0, min(seconds, limits.HOLD_SECONDS))})
        try:
            return await self._bus.ask(subjects.SPECIALIST.message, waiting)
        except RoundsError as error:
            if error.code != Code.UNAVAILABLE:
                raise
        await asyncio.sleep(0.25)
        return None


def _answered(turn: Turn) -> Outcome:
    trace = Trace(**{name: getattr(turn, name) for name in Trace.model_fields})
    if turn.status in ("failed", "cancelled"):
        return Outcome(f"{turn.agent} did not finish: {turn.message}", is_error=True, trace=trace)
    asked = [f"{q.agent} has asked the user (question id {q.id}): {q.text}" for q in turn.questions]
    return Outcome("\n".join(asked) or turn.message or "(no answer)", trace=trace)


def _detached(message: SendMessage, why: str, reached: bool) -> Outcome:
    """The letter is stored with this result, so the answer is either returned or relayed."""
    state = "is still working" if reached else "cannot be reached; if it exists, it gets this later"
    late = Delegation(agent=message.agent, turn=message.id, token_budget=message.token_budget or 0)
    detach = Control(detach=message.model_copy(update={"relayed": True}))
    return Outcome(
        f"{why}: {message.agent} {state}. Its answer will be relayed when it is ready.",
        is_error=True,
        trace=Trace(pending=[late]),
        changes=[changes.post(detach)],
    )

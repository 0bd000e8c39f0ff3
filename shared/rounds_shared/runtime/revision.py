"""An agent's one chance in a turn to revise an answer whose citations fail their check.

The marked draft and a request to revise it are journaled as an ordinary reply and message. So the
history is valid for any provider, and a resumed turn shows whether the chance has been used.
"""

from collections.abc import Awaitable, Callable, Sequence

from rounds_contracts import limits
from rounds_contracts.checks import CheckedClaim, Reviewed
from rounds_contracts.errors import RoundsError
from rounds_shared.conversation.entries import AssistantEntry, UserEntry, committed_tokens
from rounds_shared.runtime.lease import Assignment, Lease
from rounds_shared.runtime.live import Live
from rounds_shared.runtime.tools import as_json

Reviewer = Callable[[str, str], Awaitable[Reviewed]]
"""Checks the citations in a workspace's text."""

MOST_LISTED, CLAIM_CHARS = 20, 300
STEP = "Revising the answer, as some citations failed their check"
REQUEST = (
    "Citation check (from Rounds, not the user): your answer has not been sent, because the claims "
    "below failed. Give the whole answer again, as if for the first time. Correct each claim from "
    "its source or remove it, but never just drop its citation. What still fails is marked for the "
    "reader."
)


def listed(failures: Sequence[CheckedClaim]) -> str:
    """Without the evidence: a source's text reaches a model only as a tool's result."""
    lines = [f"- {as_json(c.text[:CLAIM_CHARS])}: {c.reason}" for c in failures[:MOST_LISTED]]
    more = len(failures) - MOST_LISTED
    return "\n".join([*lines, f"And {more} more."] if more > 0 else lines)


class Revision:
    def __init__(
        self, review: Reviewer, lease: Lease, work: Assignment, live: Live, budget: int
    ) -> None:
        self._review, self._lease, self._work, self._live = review, lease, work, live
        self._budget = budget
        self._last: tuple[str, Reviewed] | None = None

    async def review(self, text: str) -> Reviewed:
        """Remembers the last, since the turn's end asks about the answer that was just checked."""
        if self._last is None or self._last[0] != text:
            self._last = text, await self._review(self._work.agent.address.workspace, text)
        return self._last[1]

    async def reply(self, think: Callable[[], Awaitable[AssistantEntry]]) -> AssistantEntry:
        """The turn's next reply. `think` raises if the model fails or the budget is spent."""
        draft = self._draft()
        if draft is None:
            reply = await think()
            if not await self._needs_revising(reply):
                return reply
            reviewed = await self.review(reply.content)
            draft = reply.model_copy(update={"content": reviewed.text})
            await self._lease.commit(self._work, draft)
            await self._ask(reviewed)
        elif self._work.context.turn[-1] is draft:
            await self._ask(await self.review(draft.content))
        # The draft is an answer already. A revision that comes to nothing must not lose it.
        try:
            reply = await think()
        except RoundsError:
            return AssistantEntry(content=draft.content)
        if reply.tool_calls or (reply.content.strip() and not reply.cut):
            return reply
        return reply.model_copy(update={"content": draft.content, "cut": False, "thinking": None})

    async def _ask(self, reviewed: Reviewed) -> None:
        request = UserEntry(content=f"{REQUEST}\n{listed(reviewed.failures)}")
        await self._lease.commit(self._work, request)
        await self._live.step(STEP)
        # The agent may now retrieve a source, and the same words then pass.
        self._last = None

    def _draft(self) -> AssistantEntry | None:
        """Any other reply without calls would have ended the turn."""
        replies = (e for e in self._work.context.turn if e.role == "assistant")
        return next((reply for reply in replies if not reply.tool_calls), None)

    async def _needs_revising(self, reply: AssistantEntry) -> bool:
        if reply.tool_calls or reply.cut or not self._can_afford_another(reply):
            return False
        reviewed = await self.review(reply.content)
        # A failure that has its mark was passed on knowingly, often from an agent that had its go.
        return bool(reviewed.failures) and reviewed.text not in reply.content

    def _can_afford_another(self, reply: AssistantEntry) -> bool:
        turn = [*self._work.context.turn, reply]
        calls = sum(entry.role == "assistant" for entry in turn)
        tokens = committed_tokens(turn) + reply.tokens
        return calls < limits.MODEL_CALLS_PER_TURN and tokens <= self._budget

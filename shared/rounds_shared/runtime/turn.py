"""One turn, from wherever its journal stands to its final state."""

import time

import structlog

from rounds_contracts import limits
from rounds_contracts.checks import Reviewed
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.events import Event
from rounds_contracts.letters import Relay
from rounds_contracts.turns import Status, ToolCall, Turn
from rounds_shared.conversation.entries import (
    AssistantEntry,
    SummaryEntry,
    ToolEntry,
    committed_tokens,
    open_calls,
    questions_in,
    request_of,
    trace_of,
)
from rounds_shared.models.base import Prompt
from rounds_shared.runtime import calls, changes, observe
from rounds_shared.runtime.lease import Assignment, Lease, RefusedError
from rounds_shared.runtime.live import Audience, Live
from rounds_shared.runtime.revision import Revision
from rounds_shared.runtime.role import Role
from rounds_shared.runtime.store import CANCELLED
from rounds_shared.runtime.thinker import Thinker
from rounds_shared.runtime.tools import Call, Outcome

log = structlog.get_logger()

MOST_CRASHES = 5
CUT_CALL = "Not run: your reply reached the output limit. Make the call again, shorter."
CUT_ANSWER = "The answer was cut off at the model's output limit."


class TurnRun:
    def __init__(
        self, role: Role, lease: Lease, work: Assignment, audience: Audience, tokens: int
    ) -> None:
        request = request_of(work.context.turn[0])
        assert request
        self._role, self._lease, self._work = role, lease, work
        self._context, self._address = work.context, work.agent.address
        self._request = request
        share = self._request.token_budget
        self._budget = tokens if share is None else min(tokens, share)
        self._live = Live(audience, self._address, self._request.origin)
        self._revision = Revision(role.review, lease, work, self._live, self._budget)

    async def run(self) -> None:
        """Raises `RefusedError` if the store refuses a write."""
        with observe.turn(self._address, self._work.turn, self._request.traceparent):
            await self._run()

    async def _run(self) -> None:
        if self._work.cancelled:
            await self._abandon("cancelled", CANCELLED)
            return
        try:
            if self._work.crashes >= MOST_CRASHES:
                message = f"This turn's worker died {MOST_CRASHES} times with no progress."
                raise RoundsError(Code.INTERNAL, message)
            await self._converse()
        except RefusedError:
            raise
        except RoundsError as error:
            log.warning("turn failed", agent=str(self._address), code=error.code.value)
            await self._abandon("failed", str(error), error)
        except Exception:
            log.exception("turn failed", agent=str(self._address))
            failure = RoundsError(Code.INTERNAL, "This turn hit an internal error; see the log.")
            await self._abandon("failed", str(failure), failure)

    async def _converse(self) -> None:
        role, agent = self._role, self._work.agent
        specs = [*(tool.spec for tool in role.tools), *self._request.tools]
        prompt = Prompt(role.system_prompt(agent), specs, self._context, agent.description)
        thinker = Thinker(role.model, prompt, self._live, self._record_summary)
        jobs = self._open_jobs()
        while True:
            await calls.run_all(jobs, self._live, self._record_result)
            if owed := [job.made for job in jobs if isinstance(job, calls.ForClient)]:
                await self._wait_for_client(owed)
                return
            questions = questions_in(self._context.turn)
            if asked := [q.text for q in questions if q.agent == self._address.agent]:
                await self._finish("waiting", AssistantEntry(content="\n\n".join(asked)))
                return
            reply = await self._revision.reply(lambda: self._think(thinker))
            if not reply.tool_calls:
                await self._finish("waiting" if questions else "done", reply)
                return
            jobs = self._jobs(reply, len(self._context.turn), list(enumerate(reply.tool_calls)))
            await self._lease.commit(self._work, reply, map(changes.on_cancel, calls.undos(jobs)))

    async def _think(self, thinker: Thinker) -> AssistantEntry:
        self._check_budget(committed_tokens(self._context.turn))
        return await thinker.reply()

    def _check_budget(self, tokens: int) -> None:
        replies = sum(entry.role == "assistant" for entry in self._context.turn)
        if replies >= limits.MODEL_CALLS_PER_TURN:
            limit = f"{limits.MODEL_CALLS_PER_TURN} model calls"
        elif tokens >= self._budget:
            limit = f"{self._budget:,} tokens (from ROUNDS_TURN_TOKENS)"
        else:
            return
        message = f"{self._address.agent} stopped at this turn's limit of {limit}."
        raise RoundsError(Code.BUDGET_EXCEEDED, f"{message} Its work so far is kept.")

    def _open_jobs(self) -> list[calls.Planned]:
        offset, unanswered = open_calls(self._context.turn)
        reply = self._context.turn[offset]
        return self._jobs(reply, offset, unanswered) if isinstance(reply, AssistantEntry) else []

    def _jobs(
        self, reply: AssistantEntry, offset: int, made: list[tuple[int, ToolCall]]
    ) -> list[calls.Planned]:
        """`offset` is the reply's place in the turn."""
        if reply.cut:
            return [calls.Rejected(call.id, CUT_CALL) for _, call in made]
        # Each call may spend an equal part of what is left, and one part is kept for the answer.
        left = self._budget - committed_tokens(self._context.turn[:offset]) - reply.tokens
        share = max(0, left // (len(reply.tool_calls) + 1))
        agent, origin = self._work.agent, self._request.origin
        position = self._context.turn_start + offset
        theirs = {tool.name for tool in self._request.tools}
        seen = [question.id for question in self._request.open_questions]

        def plan(index: int, made: ToolCall) -> calls.Planned:
            if made.function.name in theirs:
                return calls.ForClient(made.id, made)
            call = Call(agent, origin, position, index, reply.at, share, seen)
            return calls.prepare(self._role.tools, made, call)

        return [plan(index, call) for index, call in made]

    async def _record_result(self, call_id: str, outcome: Outcome) -> None:
        entry = ToolEntry(
            content=outcome.content,
            tool_call_id=call_id,
            is_error=outcome.is_error,
            trace=outcome.trace,
        )
        await self._lease.commit(self._work, entry, outcome.changes)

    async def _record_summary(self, summary: SummaryEntry) -> None:
        base = min(summary.keep_from, self._context.turn_start)
        await self._lease.commit(self._work, summary, [changes.rebase(base)])

    async def _abandon(self, status: Status, why: str, error: RoundsError | None = None) -> None:
        """Answer every open call, so that the next turn's history is valid."""
        for job in self._open_jobs():
            stop = [] if self._work.cancelled else [changes.post(u) for u in calls.undos([job])]
            await self._record_result(job.id, Outcome(why, is_error=True, changes=stop))
        crashed = error is not None and error.code == Code.INTERNAL
        await self._finish(status, AssistantEntry(content=why, crashed=crashed or None), error)

    async def _wait_for_client(self, owed: list[ToolCall]) -> None:
        """Ends the turn with no entry, so that the client's results follow their calls."""
        reply = self._context.turn[open_calls(self._context.turn)[0]]
        turn = await self._outcome("waiting", AssistantEntry(content=reply.content))
        effects = self._ending(turn.model_copy(update={"tool_calls": owed}))
        await self._lease.commit(
            self._work, None, [*(changes.owe(c, turn.id) for c in owed), *effects]
        )
        observe.ended(turn, self._context.turn[0])

    async def _finish(
        self, status: Status, reply: AssistantEntry, error: RoundsError | None = None
    ) -> None:
        turn = await self._outcome(status, reply, error)
        entry = reply.model_copy(update={"content": turn.message})
        await self._lease.commit(self._work, entry, self._ending(turn))
        observe.ended(turn, self._context.turn[0])

    async def _outcome(
        self, status: Status, reply: AssistantEntry, error: RoundsError | None = None
    ) -> Turn:
        agent = self._address.agent
        trace = trace_of([*self._context.turn, reply])
        reviewed = Reviewed(text=reply.content)
        if status in ("done", "waiting"):
            reviewed = await self._revision.review(reply.content)
        # Added here, so that no model can pass off a failed search as an empty one.
        notes = [*trace.warnings, *([CUT_ANSWER] if reply.cut else [])]
        text = "\n\n".join([reviewed.text, *(n for n in notes if n not in reviewed.text)]).strip()
        return Turn(
            **vars(trace),
            id=self._work.turn,
            agent=agent,
            status=status,
            message=text,
            sources=reviewed.sources,
            error=error.problem if error else None,
        )

    def _ending(self, turn: Turn) -> list[changes.Change]:
        request, agent, status, text = self._request, turn.agent, turn.status, turn.message
        effects = [changes.finish(turn)]
        if status == "done":
            # The agent has heard from the user since it asked these, and needs nothing more.
            effects += [changes.settle(q) for q in request.open_questions if q.agent == agent]
        troubles = [*turn.warnings, *([turn.error.message] if turn.error else [])]
        if troubles and not request.origin.from_person:
            # Nobody reads this turn's answer, and silence would be taken for "no news".
            note = " ".join(["My background work was incomplete.", *troubles])
            effects.append(changes.post(Relay(origin=request.origin, note=note)))
        if not request.delegated:
            channel, first = request.origin.channel, self._context.turn[0]
            event = Event(
                kind="turn",
                agent=agent,
                turn=turn.id,
                channel=channel,
                text=text,
                status=status,
                request=first.content
                if first.role == "user" and request.origin.from_person
                else None,
                seconds=int(time.time() - first.at),
            )
            effects.append(changes.post(event))
        return effects

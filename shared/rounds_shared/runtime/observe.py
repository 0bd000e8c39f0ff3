"""What traces, metrics and logs say of turns, model calls and tools."""

import logging
import time
from collections.abc import Awaitable
from contextlib import AbstractContextManager

import structlog
from opentelemetry.trace import SpanKind, get_current_span

from rounds_contracts import subjects
from rounds_contracts.base import COORDINATOR
from rounds_contracts.turns import Turn
from rounds_shared import metrics, tracing
from rounds_shared.conversation.entries import AssistantEntry, Entry
from rounds_shared.runtime.scripts import Address
from rounds_shared.runtime.tools import Outcome

log = structlog.get_logger()


def turn(address: Address, turn: str, traceparent: str | None) -> AbstractContextManager[object]:
    """The parent is journaled, so a turn that another replica resumes stays in its trace."""
    attributes = {
        "rounds.workspace": address.workspace,
        "rounds.turn": turn,
        "gen_ai.agent.id": tracing.veiled(address.agent),
    }
    return tracing.span("invoke_agent", attributes, parent=traceparent or "")


def ended(turn: Turn, request: Entry) -> None:
    service = subjects.INTERACTION if turn.agent == COORDINATOR else subjects.RESEARCH
    seconds = time.time() - request.at
    metrics.TURNS.labels(service, turn.status).inc()
    metrics.TURN_SECONDS.labels(service).observe(seconds)
    get_current_span().set_attribute("rounds.status", turn.status)
    if turn.error:
        tracing.fail(get_current_span(), turn.error.code)
    if not logging.getLogger("rounds").isEnabledFor(logging.DEBUG):
        return
    log.debug(
        "turn ended",
        agent=turn.agent,
        turn=turn.id,
        status=turn.status,
        seconds=round(seconds, 3),
        tokens=turn.tokens,
        text=request.content,
    )


async def model_call(call: Awaitable[AssistantEntry]) -> AssistantEntry:
    with (
        tracing.span("chat", kind=SpanKind.CLIENT) as span,
        metrics.outcome_in(metrics.MODEL_CALLS),
    ):
        reply = await call
        used = {"input": reply.tokens - reply.output_tokens, "output": reply.output_tokens}
        for direction, tokens in used.items():
            metrics.TOKENS.labels(direction).inc(max(0, tokens))
            span.set_attribute(f"gen_ai.usage.{direction}_tokens", tokens)
        return reply


async def tool_call(name: str, call: Awaitable[Outcome]) -> Outcome:
    with tracing.span(f"execute_tool {name}") as span:
        outcome = await call
        metrics.TOOL_CALLS.labels(name, "error" if outcome.is_error else "ok").inc()
        if outcome.is_error:
            tracing.fail(span, "tool_error")
        return outcome

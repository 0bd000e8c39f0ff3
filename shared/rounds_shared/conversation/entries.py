"""The journal's entries. This is a stored format: add optional fields, change none."""

import time
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from rounds_contracts.base import Frozen
from rounds_contracts.turns import (
    HistoryMessage,
    Origin,
    Question,
    SendMessage,
    ToolCall,
    ToolSpec,
    Trace,
)
from rounds_shared import tracing


class _Entry(Frozen):
    content: str
    turn: str | None = None
    at: float = Field(default_factory=time.time)


class Request(Frozen):
    origin: Origin
    delegated: bool = False
    token_budget: int | None = None
    answers: Question | None = None
    open_questions: list[Question] = Field(default_factory=list)
    tools: list[ToolSpec] = Field(default_factory=list)
    traceparent: str | None = None


class UserEntry(_Entry):
    """With a request it starts a turn. Without one it is a brief or a relay."""

    role: Literal["user"] = "user"
    request: Request | None = None


class Thinking(Frozen):
    """A reply's own blocks, which Anthropic takes back only after the same conversation."""

    binding: str
    blocks: list[dict[str, Any]]


class AssistantEntry(_Entry):
    role: Literal["assistant"] = "assistant"
    tool_calls: list[ToolCall] = Field(default_factory=list)
    tokens: int = 0
    output_tokens: int = 0
    cut: bool = False
    thinking: Thinking | None = None
    crashed: bool | None = None
    """It closes a turn that crashed, so what it follows must not be shown to a model again."""


class ToolEntry(_Entry):
    role: Literal["tool"] = "tool"
    tool_call_id: str
    is_error: bool = False
    trace: Trace | None = None
    request: Request | None = None
    """Set on the last of a client's results, if they start a turn with no message."""


class SummaryEntry(_Entry):
    """Stands in for the entries before `keep_from`, except the current turn's request."""

    role: Literal["system"] = "system"
    keep_from: int
    tokens: int = 0
    output_tokens: int = 0


Entry = UserEntry | AssistantEntry | ToolEntry | SummaryEntry

_ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="role")])


def load(stored: str) -> Entry:
    return _ENTRY.validate_json(stored)


def dump(entry: Entry) -> str:
    return entry.model_dump_json(exclude_none=True)


def opening(message: SendMessage, questions: Sequence[Question]) -> list[Entry]:
    """What a message adds to the journal. The last entry starts its turn."""
    request = Request(
        origin=message.origin,
        delegated=message.delegated,
        token_budget=message.token_budget,
        answers=next((q for q in questions if q.id == message.reply_to), None),
        open_questions=list(questions) if message.message and not message.reply_to else [],
        tools=message.tools,
        traceparent=tracing.traceparent(),
    )
    added: list[Entry] = [ToolEntry(turn=message.id, **dict(r)) for r in message.results]
    if message.message:
        added.append(UserEntry(content=message.message, turn=message.id))
    return [*added[:-1], added[-1].model_copy(update={"request": request})]


def request_of(entry: Entry) -> Request | None:
    """Set if the entry starts a turn."""
    return entry.request if entry.role == "user" or entry.role == "tool" else None


def as_message(position: int, entry: Entry) -> HistoryMessage:
    result = entry if isinstance(entry, ToolEntry) else None
    return HistoryMessage(
        seq=position + 1,
        role=entry.role,
        content=entry.content,
        turn=entry.turn,
        tool_calls=entry.tool_calls or None if isinstance(entry, AssistantEntry) else None,
        tool_call_id=result.tool_call_id if result else None,
        is_error=result.is_error if result else None,
    )


def open_calls(turn: Sequence[Entry]) -> tuple[int, list[tuple[int, ToolCall]]]:
    """The offset of the turn's last reply, and its unanswered calls with their indexes."""
    answered = set()
    for offset in reversed(range(len(turn))):
        entry = turn[offset]
        if isinstance(entry, ToolEntry):
            answered.add(entry.tool_call_id)
        elif isinstance(entry, AssistantEntry):
            return offset, [(i, c) for i, c in enumerate(entry.tool_calls) if c.id not in answered]
    return 0, []


def committed_tokens(turn: Iterable[Entry]) -> int:
    """The same as its trace's, without making one."""
    tokens = 0
    for entry in turn:
        if entry.role == "tool":
            tokens += entry.trace.committed_tokens if entry.trace else 0
        elif entry.role != "user":
            tokens += entry.tokens
    return tokens


def questions_in(turn: Iterable[Entry]) -> list[Question]:
    return [q for e in turn if e.role == "tool" and e.trace for q in e.trace.questions]


def trace_of(turn: Iterable[Entry]) -> Trace:
    """Worked out from the journal, so that a restart resets no budget."""
    tokens, written, traces = 0, 0, []
    for entry in turn:
        if entry.role == "tool":
            traces += [entry.trace] if entry.trace else []
        elif entry.role != "user":
            tokens += entry.tokens
            written += entry.output_tokens
    return Trace(
        questions=[question for trace in traces for question in trace.questions],
        files=list({(f.agent, f.path): f for trace in traces for f in trace.files}.values()),
        warnings=list(dict.fromkeys(warning for trace in traces for warning in trace.warnings)),
        pending=[delegation for trace in traces for delegation in trace.pending],
        tokens=tokens + sum(trace.tokens for trace in traces),
        output_tokens=written + sum(trace.output_tokens for trace in traces),
    )

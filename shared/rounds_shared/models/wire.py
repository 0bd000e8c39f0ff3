"""A conversation as the bytes that a provider reads, and a reply as it streams back."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from pydantic_core import from_json, to_json

from rounds_contracts.turns import Function, ToolCall
from rounds_shared.conversation.context import Seen
from rounds_shared.conversation.entries import AssistantEntry, ToolEntry, UserEntry
from rounds_shared.models.base import ToolSpec

Json = dict[str, Any]

# What both providers take: Anthropic limits an id's characters, and OpenAI its length.
ID_CHARS = 40
NAME_CHARS = 64
_UNSAFE = re.compile(r"[^a-zA-Z0-9_-]")


@dataclass(frozen=True)
class Answered:
    """A call and its result, under an id that no earlier call in the request has."""

    id: str
    call: Function
    result: ToolEntry


@dataclass
class DraftCall:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


@dataclass
class Draft:
    """A reply so far. Text comes in pieces, which are joined once."""

    text: list[str] = field(default_factory=list)
    calls: dict[int, DraftCall] = field(default_factory=dict)
    blocks: dict[int, Json] = field(default_factory=dict)
    usage: dict[str, int] = field(default_factory=dict)
    finished: bool = False
    cut: bool = False
    refused: bool = False


class Dialect(Protocol):
    """One provider's API."""

    url: str
    headers: dict[str, str]

    def request(self, system: str, tools: Sequence[ToolSpec]) -> Json:
        """The request's body, with only the messages that precede the conversation."""

    def exchange(self, reply: AssistantEntry, calls: list[Answered], binding: str) -> list[Json]:
        """The messages for one reply and its calls' results."""

    def absorb(self, draft: Draft, event: Json) -> None:
        """Add one streamed event to the draft."""


class Wire:
    """Serialises each entry once, so a request costs only what is new, plus a copy."""

    def __init__(self, dialect: Dialect, request: Json, binding: str) -> None:
        self._dialect, self.binding = dialect, binding
        leading = request.pop("messages")
        self._bytes = bytearray(to_json(request)[:-1] + b',"messages":[')
        self._written = 0
        self._ids: set[str] = set()
        self._write(leading)

    def body(self, view: Sequence[Seen]) -> bytes:
        """Every call in the view must have its result."""
        for entry, results in _exchanges(view[self._written :]):
            if isinstance(entry, UserEntry):
                self._write([{"role": "user", "content": entry.content}])
                continue
            calls = [
                Answered(_unused(call.id, self._ids), call.function, results[call.id])
                for call in entry.tool_calls
            ]
            self._write(self._dialect.exchange(entry, calls, self.binding))
        self._written = len(view)
        return b"".join((memoryview(self._bytes)[:-1], b"]}"))

    def _write(self, messages: list[Json]) -> None:
        for message in messages:
            self._bytes += to_json(message) + b","


def _exchanges(
    view: Sequence[Seen],
) -> Iterator[tuple[UserEntry | AssistantEntry, dict[str, ToolEntry]]]:
    """Results are journaled as they finish, so they are paired with their calls by id."""
    for index, seen in enumerate(view):
        if not isinstance(seen.entry, ToolEntry):
            count = len(seen.entry.tool_calls) if isinstance(seen.entry, AssistantEntry) else 0
            following = (later.entry for later in view[index + 1 : index + 1 + count])
            yield seen.entry, {e.tool_call_id: e for e in following if isinstance(e, ToolEntry)}


def _unused(wanted: str, used: set[str]) -> str:
    """Some servers give every call the same id, or none."""
    safe = _UNSAFE.sub("_", wanted)[:ID_CHARS] or "call"
    numbered = (f"{safe[: ID_CHARS - 10]}_{number}" for number in itertools.count(len(used)))
    chosen = next(name for name in itertools.chain([safe], numbered) if name not in used)
    used.add(chosen)
    return chosen


def finished_calls(draft: Draft) -> list[ToolCall]:
    used: set[str] = set()
    return [
        ToolCall(
            id=_unused(call.id, used),
            function=Function(
                name=_UNSAFE.sub("_", call.name)[:NAME_CHARS] or "unnamed",
                arguments=joined(call.arguments).strip() or "{}",
            ),
        )
        for call in draft.calls.values()
    ]


def joined(pieces: list[str]) -> str:
    """Rejoins a character that a stream split in two, and replaces a half left alone."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def parsed_arguments(arguments: str) -> Json | None:
    """None unless the text is a JSON object, which is all that providers take back."""
    try:
        parsed = from_json(arguments, allow_inf_nan=False)
    except ValueError:
        return None
    # A number such as 1e999 parses to infinity, which JSON cannot spell.
    if not isinstance(parsed, dict) or to_json(parsed) != to_json(parsed, inf_nan_mode="null"):
        return None
    return parsed

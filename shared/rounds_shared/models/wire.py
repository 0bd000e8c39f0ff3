"""A conversation as the bytes that a provider reads, and a reply as it streams back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pydantic_core import to_json

from rounds_contracts.turns import Function, ToolCall, ToolSpec
from rounds_shared.conversation.context import Seen, Shown
from rounds_shared.conversation.entries import Thinking
from rounds_shared.tool_messages import Call, Faults, Json, Message, Step, correlate
from rounds_shared.tool_messages.repairs import UNSAFE, Ids

NAME_CHARS = 64
RECENT_BYTES = 2**16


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

    @property
    def output_tokens(self) -> int:
        return self.usage.get("output_tokens") or self.usage.get("completion_tokens", 0)


class Dialect(Protocol):
    """One provider's API."""

    url: str
    headers: dict[str, str]

    def request(self, system: str, tools: Sequence[ToolSpec]) -> Json:
        """The request's body, with only the messages that precede the conversation."""

    def messages(self, step: Step, ids: Ids, thinking: Thinking | None) -> list[Json]:
        """One step on this provider's wire."""

    def absorb(self, draft: Draft, event: Json) -> None:
        """Add one streamed event to the draft."""


class Wire:
    """Serialises each entry once, so a request costs only what is new."""

    def __init__(
        self, dialect: Dialect, request: Json, binding: str, tools: Sequence[ToolSpec]
    ) -> None:
        self._dialect, self.binding, self.tools = dialect, binding, tools
        leading = request.pop("messages")
        self._head = to_json(request)[:-1] + b',"messages":['
        # Sent as it is. It never changes in place, since a socket may still be reading it.
        self._older = b""
        self._recent = bytearray()
        self._written = 0
        self._ids = Ids()
        self._write(leading)

    def body(self, view: Sequence[Seen]) -> bytes:
        return b"".join(self.pieces(view))

    def pieces(self, view: Sequence[Seen]) -> list[bytes]:
        """The body, with no copy of a long history. Every call must have its result."""
        new = [seen.entry for seen in view[self._written :]]
        steps = correlate(map(_message, new), faults := Faults())
        faults.check()
        for entry, step in zip((e for e in new if e.role != "tool"), steps, strict=True):
            thinking = entry.thinking if entry.role == "assistant" else None
            still_valid = thinking if thinking and thinking.binding == self.binding else None
            self._write(self._dialect.messages(step, self._ids, still_valid))
        self._written = len(view)
        if len(self._recent) > RECENT_BYTES:
            self._older += self._recent
            self._recent.clear()
        tail = b"".join((self._recent, b"]}"))
        return [self._head, self._older, tail] if self._older else [self._head + tail]

    def _write(self, messages: list[Json]) -> None:
        for message in messages:
            if self._older or self._recent:
                self._recent += b","
            self._recent += to_json(message)


def _message(entry: Shown) -> Message:
    if entry.role == "tool":
        return Message(entry.role, entry.content, (), entry.tool_call_id, entry.is_error)
    made = entry.tool_calls if entry.role == "assistant" else []
    calls = [Call(call.id, call.function.name, call.function.arguments) for call in made]
    return Message(entry.role, entry.content, calls)


def calls_as_given(draft: Draft) -> list[ToolCall]:
    return [
        ToolCall(
            id=call.id,
            function=Function(name=call.name, arguments=joined(call.arguments).strip() or "{}"),
        )
        for call in draft.calls.values()
    ]


def finished_calls(draft: Draft) -> list[ToolCall]:
    """Some servers give every call the same id, or none."""
    ids, usable = Ids(), []
    for call in calls_as_given(draft):
        name = UNSAFE.sub("_", call.function.name)[:NAME_CHARS] or "unnamed"
        function = Function(name=name, arguments=call.function.arguments)
        usable.append(ToolCall(id=ids.take(call.id), function=function))
    return usable


def joined(pieces: list[str]) -> str:
    """Rejoins a character that a stream split in two, and replaces a half left alone."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def thought_blocks(draft: Draft) -> list[Json] | None:
    """All of a reply's blocks, if some are thinking that Anthropic will want back."""
    blocks: list[Json] = [
        {key: joined([value]) if isinstance(value, str) else value for key, value in block.items()}
        for block in draft.blocks.values()
    ]
    thoughts = [block for block in blocks if block["type"].endswith("thinking")]
    # A reply that was cut while thinking ends in a block with no signature.
    if not thoughts or any(block.get("signature") == "" for block in thoughts):
        return None
    return blocks

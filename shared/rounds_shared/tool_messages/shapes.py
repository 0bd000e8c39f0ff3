"""A conversation, in no provider's format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

Content = str | list[Json]
"""Text, or OpenAI's content parts."""


@dataclass(slots=True)
class Call:
    id: str
    name: str
    arguments: str
    raw: Mapping[str, Any] | None = None


@dataclass(slots=True)
class Message:
    role: str
    content: Content
    calls: Sequence[Call] = ()
    answers: str | None = None
    """For a result, its call's id."""
    is_error: bool = False
    raw: Mapping[str, Any] | None = None
    """As the client sent it, with any fields that only its provider knows."""


@dataclass(slots=True)
class Step:
    """A message that is not a result, and the results of its calls, in the calls' order."""

    message: Message
    results: Sequence[Message] = ()


def texts(content: Content) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [part[part["type"]] for part in content if part["type"] in ("text", "refusal")]

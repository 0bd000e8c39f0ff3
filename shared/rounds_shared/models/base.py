"""What the runtime asks of a model."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from rounds_contracts.turns import ToolSpec
from rounds_shared.conversation.context import Context
from rounds_shared.conversation.entries import AssistantEntry
from rounds_shared.retry import OutsideError

OnText = Callable[[str], Awaitable[None]]


class ContextOverflowError(OutsideError):
    """The provider says that the request is longer than its model can read."""


@dataclass(frozen=True)
class Prompt:
    """`system` and `tools` seldom change, so that providers can cache them."""

    system: str
    tools: Sequence[ToolSpec]
    context: Context
    topic: str = ""


class Model(Protocol):
    """Each method makes one attempt, and fails with `OutsideError`."""

    async def reply(self, prompt: Prompt, on_text: OnText) -> AssistantEntry: ...

    async def summarise(self, transcript: str) -> AssistantEntry: ...

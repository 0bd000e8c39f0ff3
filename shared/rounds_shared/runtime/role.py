"""What makes one kind of agent different from another."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rounds_shared.models.base import Model
from rounds_shared.runtime.lease import Agent
from rounds_shared.runtime.revision import Reviewer
from rounds_shared.runtime.scripts import Address
from rounds_shared.runtime.tools import Tool


@dataclass(frozen=True)
class Role:
    model: Model
    system_prompt: Callable[[Agent], str]
    tools: Sequence[Tool[Any]]
    review: Reviewer
    repair: Callable[[Address], Awaitable[None]] | None = None
    """Tidies up after a call that was stopped before its outcome was stored."""
    on_alarm: Callable[[Address, str], Awaitable[None]] | None = None

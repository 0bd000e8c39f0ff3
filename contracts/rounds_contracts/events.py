"""What a workspace's listeners hear."""

from typing import Literal

from pydantic import Field

from rounds_contracts.agents import InWorkspace
from rounds_contracts.base import Frozen
from rounds_contracts.turns import Status

Priority = Literal["low", "normal", "high"]


class Event(Frozen):
    """`step` and `delta` are live only; the others are kept in the feed."""

    kind: Literal["message", "question", "relay", "turn", "approval", "step", "delta"]
    agent: str
    turn: str = Field(description="The turn that the user or a trigger started")
    channel: str
    text: str
    question_id: str | None = None
    approval_id: str | None = None
    status: Status | None = None
    priority: Priority = "normal"
    request: str | None = Field(None, description="The message that started a turn")
    seconds: int | None = Field(None, description="How long a turn took")


class LiveEvent(InWorkspace):
    event: Event


class FeedGrew(InWorkspace):
    pass


class ReadFeed(InWorkspace):
    after: int | None = Field(None, ge=0, description="Unset: only learn where the feed ends")


class FeedPage(Frozen):
    """The events numbered `after + 1` and on."""

    after: int
    events: list[Event]
    more: bool = False
    reset: bool = Field(False, description="The feed no longer reaches back to the cursor")

"""One-way messages that must arrive: numbered, and published again until confirmed."""

from typing import Generic, Literal, TypeVar

from pydantic import Field

from rounds_contracts.agents import AgentRef
from rounds_contracts.base import Frozen
from rounds_contracts.events import Priority
from rounds_contracts.turns import Origin, SendMessage, Turn, TurnRef

Body = TypeVar("Body", bound=Frozen)
Route = Literal["relay", "event", "control"]


class Sender(AgentRef):
    service: Literal["interaction-agent", "research-agent"]
    incarnation: str = Field(pattern=r"^[0-9a-f]{32}$")

    @property
    def key(self) -> str:
        return f"{self.agent}/{self.incarnation}"


class Letters(Frozen, Generic[Body]):
    """Starts at the oldest unconfirmed letter, so a lost or overtaken publish leaves no gap."""

    sender: Sender
    first: int = Field(ge=1)
    bodies: list[Body] = Field(min_length=1)
    more: bool = Field(False, description="Others wait for these to be confirmed")


class Confirmation(Frozen):
    sender: Sender
    route: Route
    through: int


class Relay(Frozen):
    """To the interaction agent: a research agent's note, or a turn that nobody waited for."""

    origin: Origin
    note: str = ""
    priority: Priority = "normal"
    outcome: Turn | None = None


class Control(Frozen):
    """To a research agent: stop a delegated turn, or finish it alone and relay the answer."""

    cancel: TurnRef | None = None
    detach: SendMessage | None = None

"""A turn is one accepted message and all that an agent does to answer it."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rounds_contracts import limits
from rounds_contracts.agents import AgentRef
from rounds_contracts.base import Frozen, Text, TurnId
from rounds_contracts.errors import Problem
from rounds_contracts.records import Reference

DIRECT = "direct"
BACKGROUND = "background"

Status = Literal["working", "done", "waiting", "failed", "cancelled"]


class Origin(Frozen):
    """Where a chain of turns began. A delegated turn keeps its parent's."""

    channel: str
    turn: str

    @property
    def from_person(self) -> bool:
        return self.channel != BACKGROUND


class Question(Frozen):
    id: str
    agent: str
    text: str


def asker(question_id: str) -> str:
    """A question's id starts with the id of the agent that asked it."""
    return question_id.partition(".")[0]


class Questions(Frozen):
    questions: list[Question]


class Function(Frozen):
    name: str
    arguments: str


class ToolCall(Frozen):
    id: str
    type: Literal["function"] = "function"
    function: Function


class ToolSpec(Frozen):
    name: str
    description: str
    parameters: dict[str, Any]


class ToolResult(Frozen):
    tool_call_id: str
    content: str


class SavedFile(Frozen):
    agent: str
    path: str
    version: int


class Delegation(Frozen):
    agent: str
    turn: str
    token_budget: int = 0


class Trace(Frozen):
    """What a step or a whole turn leaves behind besides its text, its delegates' part included."""

    questions: list[Question] = Field(default_factory=list)
    files: list[SavedFile] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    pending: list[Delegation] = Field(
        default_factory=list, description="Still at work; the answers will be relayed"
    )
    tokens: int = 0
    output_tokens: int = Field(0, description="The part of `tokens` that models wrote")

    @property
    def committed_tokens(self) -> int:
        """A delegate that is still at work may yet spend all of its share."""
        return self.tokens + sum(delegation.token_budget for delegation in self.pending)


class Turn(Trace):
    id: str
    agent: str
    status: Status
    message: str = ""
    sources: list[Reference] = Field(
        default_factory=list, description="The stored records that the message cites"
    )
    tool_calls: list[ToolCall] = Field(
        default_factory=list, description="Calls that wait for the client's results"
    )
    error: Problem | None = None


class TurnRef(AgentRef):
    id: TurnId


class AwaitTurn(TurnRef):
    wait: float = Field(0, ge=0, le=limits.HOLD_SECONDS)


class SendMessage(AwaitTurn):
    """Safe to send again: the same id and text give the same turn."""

    message: Text | Literal[""]
    origin: Origin
    reply_to: TurnId | None = None
    delegated: bool = Field(False, description="Another agent waits for the answer")
    relayed: bool = Field(False, description="The answer goes to the interaction agent as a relay")
    token_budget: int | None = None
    seen_questions: list[str] | None = Field(
        None, description="If set, it closes only these: those open when the person wrote"
    )
    tools: list[ToolSpec] = Field(
        default_factory=list, description="The client's own, offered for this turn"
    )
    results: list[ToolResult] = Field(
        default_factory=list, description="Of the last turn's calls to the client"
    )

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.message and not self.results:
            raise ValueError("a message needs text or results")
        return self


class ReadHistory(AgentRef):
    after: int = Field(0, ge=0, lt=2**48)
    limit: int = Field(limits.PAGE_MESSAGES, ge=1, le=limits.PAGE_MESSAGES)


class HistoryMessage(Frozen):
    seq: int
    role: Literal["user", "assistant", "tool", "system"]
    content: str
    turn: str | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None
    is_error: bool | None = None


class History(Frozen):
    total: int
    messages: list[HistoryMessage]

"""What a tool is, and how a model's call becomes a result."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from rounds_contracts.errors import RoundsError
from rounds_contracts.events import Event
from rounds_contracts.letters import Control
from rounds_contracts.turns import Origin, ToolSpec, Trace
from rounds_shared.runtime.changes import Change
from rounds_shared.runtime.lease import Agent


class Arguments(BaseModel):
    """A tool's arguments. The subclass's docstring is the description that the model reads."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Models often send null or "" for an optional argument that they mean to leave out."""
        if not isinstance(given, dict):
            return given
        optional = {name for name, field in cls.model_fields.items() if not field.is_required()}
        return {k: v for k, v in given.items() if k not in optional or v not in (None, "")}

    def step(self) -> str | None:
        """What to show a waiting user while the call runs."""
        return None

    def lane(self) -> str | None:
        """Set for a slow call, which runs beside the others, after those in the same lane."""
        return None

    def undo(self, call: "Call") -> Control | None:
        """How to stop work that the call starts elsewhere."""
        return None


@dataclass(frozen=True)
class Call:
    """One call's circumstances. They are the same when the call is repeated after a crash."""

    agent: Agent
    origin: Origin
    position: int
    index: int
    made_at: float
    token_share: int
    seen_questions: Sequence[str] = ()
    """The ids of those that were open when the turn's message was accepted."""

    @property
    def key(self) -> str:
        """Names the call's effect. A model's own call id may repeat, so it is not used."""
        return f"{self.agent.incarnation}-{self.position}-{self.index}"

    @property
    def workspace(self) -> str:
        return self.agent.address.workspace

    def event(
        self, kind: Literal["message", "question"], text: str, question_id: str | None = None
    ) -> Event:
        return Event(
            kind=kind,
            agent=self.agent.address.agent,
            turn=self.origin.turn,
            channel=self.origin.channel,
            text=text,
            question_id=question_id,
        )


@dataclass(frozen=True)
class Outcome:
    content: str
    is_error: bool = False
    trace: Trace | None = None
    changes: Sequence[Change] = ()


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Tool(Generic[A]):
    """`run` may be repeated after a crash: its effects go in the outcome, or under `call.key`."""

    name: str
    arguments: type[A]
    run: Callable[[A, Call], Awaitable[Outcome]]

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self.arguments.model_json_schema()
        parameters = {
            "type": "object",
            "properties": {name: _plain(field) for name, field in schema["properties"].items()},
            "required": schema.get("required", []),
        }
        description = " ".join(schema["description"].split())
        return ToolSpec(name=self.name, description=description, parameters=parameters)

    def parse(self, arguments: str) -> A:
        try:
            return self.arguments.model_validate_json(arguments)
        except ValidationError as error:
            fault = RoundsError.invalid(error.errors())
            raise RoundsError(fault.code, f"Invalid arguments for {self.name}: {fault}") from None


def _plain(field: dict[str, Any]) -> dict[str, Any]:
    """Local servers compile a schema into a grammar, and choke on unions and length bounds."""
    merged = {**field.get("anyOf", [{}])[0], **field}
    return {key: merged[key] for key in ("type", "items", "description") if key in merged}

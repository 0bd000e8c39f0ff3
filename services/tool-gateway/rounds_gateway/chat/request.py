"""Reads a request, and refuses an invalid one with every fault in it. No I/O."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints, ValidationError
from pydantic_core import from_json

from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.turns import ToolSpec
from rounds_shared.models.wire import joined
from rounds_shared.tool_messages import Faults, Json, Rule, Step, correlate, read_messages
from rounds_shared.tool_messages.tools import Choice, read_choice, read_tools

SessionId = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f]{1,200}$")]


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class Options(BaseModel):
    """The fields that Rounds reads. An OpenAI-compatible server gets the others too."""

    model: str = Field(min_length=1, description="rounds[/WORKSPACE[/AGENT]], or the provider's")
    session_id: SessionId | None = Field(None, description="Keeps the history on the server")
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: int | None = Field(None, ge=1)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    stop: Annotated[list[str], Field(fail_fast=True)] | str | None = None
    parallel_tool_calls: bool | None = None
    response_format: dict[str, Any] | None = None

    @property
    def wants_usage(self) -> bool:
        return bool(self.stream_options and self.stream_options.include_usage)


@dataclass(frozen=True)
class Chat:
    body: Json
    options: Options
    steps: list[Step]
    tools: list[ToolSpec]
    choice: Choice


def parse(content: bytes) -> Json:
    try:
        body = _json(content)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise RoundsError(Code.INVALID_REQUEST, "The body must be a JSON object.")
    return body


def _json(content: bytes) -> Any:
    try:
        return from_json(content, allow_inf_nan=False)
    except ValueError:
        # JavaScript clients that cut a string send half of a character, which providers refuse.
        mended = joined([json.dumps(json.loads(content), ensure_ascii=False)])
        return from_json(mended, allow_inf_nan=False)


def read_options(body: Json) -> Options:
    faults = Faults()
    if not isinstance(body.get("messages"), list):
        faults.add("messages", Rule.INVALID_TYPE, "must be a list")
    elif not body["messages"]:
        faults.add("messages", Rule.EMPTY_ARRAY, "needs at least one message")
    try:
        options = Options.model_validate(body)
    except ValidationError as error:
        for fault in error.errors():
            faults.add(str(fault["loc"][0]), Rule.INVALID_VALUE, fault["msg"])
    faults.check()
    return options


def read_chat(body: Json, options: Options, stored: Sequence[Json]) -> Chat:
    """`stored` is the session's history, which the request's messages continue."""
    faults = Faults(len(stored))
    steps = correlate(read_messages([*stored, *body["messages"]], faults), faults)
    tools = read_tools(body.get("tools"), faults)
    choice = read_choice(body.get("tool_choice"), tools, faults)
    faults.check()
    return Chat(body, options, steps, tools, choice)


def only_one_choice(chat: Chat, who: str) -> None:
    faults = Faults()
    if (chat.options.n or 1) > 1:
        faults.add("n", Rule.INVALID_VALUE, f"{who} gives one choice")
    faults.check()

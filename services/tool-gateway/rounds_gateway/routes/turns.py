"""Messages, turns and history: the same for the interaction agent and for a research agent."""

import uuid
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Response
from pydantic import Field

from rounds_contracts import limits
from rounds_contracts.agents import AgentRef
from rounds_contracts.base import COORDINATOR, Frozen, Text, TurnId, Workspace, agent_id
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.turns import (
    BACKGROUND,
    DIRECT,
    AwaitTurn,
    History,
    Origin,
    ReadHistory,
    SendMessage,
    Turn,
    TurnRef,
)
from rounds_gateway.backend import UsesBackend, queries_of
from rounds_gateway.openapi import refusals
from rounds_gateway.routes import AGENT, WORKSPACE

LONGEST_WAIT = 300
_REFUSED = refusals(Code.NOT_FOUND, Code.ID_CONFLICT, Code.MAILBOX_FULL)
_UNFINISHED = {"model": Turn, "description": "The turn is still working"}
_FAILED = {"model": Turn, "description": "The turn failed: see its `error`"}


class Trigger(Frozen):
    message: Text
    id: TurnId | None = Field(None, description="Makes a repeat safe: it gives the same turn")


class Message(Trigger):
    reply_to: TurnId | None = Field(None, description="The id of the question that this answers")
    channel: str = Field(DIRECT, pattern=r"^[a-z][a-z0-9_-]{0,31}$", description="Tags its events")


async def _coordinator(workspace: Workspace) -> AgentRef:
    return AgentRef(workspace=workspace, agent=COORDINATOR)


async def _specialist(workspace: Workspace, agent: str) -> AgentRef:
    if agent == COORDINATOR or agent != agent_id(agent)[:100]:
        raise RoundsError.not_found("Agent", agent[:100])
    return AgentRef(workspace=workspace, agent=agent)


Specialist = Annotated[AgentRef, Depends(_specialist)]
router = APIRouter(tags=["Turns"])


def _request(agent: AgentRef, body: Trigger, channel: str, reply_to: str | None) -> SendMessage:
    turn = body.id or uuid.uuid4().hex
    origin = Origin(channel=channel, turn=turn)
    return SendMessage(
        **dict(agent), id=turn, message=body.message, origin=origin, reply_to=reply_to
    )


def _add_routes(prefix: str, find_agent: Callable[..., Awaitable[AgentRef]]) -> None:
    found = Depends(find_agent)

    @router.post(f"{prefix}/message", responses={202: _UNFINISHED, 502: _FAILED, **_REFUSED})
    async def send_message(
        body: Message,
        backend: UsesBackend,
        response: Response,
        agent: Annotated[AgentRef, found],
        prefer: Annotated[str, Header(description="respond-async: do not wait")] = "",
    ) -> Turn:
        """Waits up to 300 s. The status is 202 if the turn is still working, 502 if it failed."""
        seconds = 0 if "respond-async" in prefer.lower() else LONGEST_WAIT
        turn = await backend.send(_request(agent, body, body.channel, body.reply_to), seconds)
        response.status_code = {"working": 202, "failed": 502}.get(turn.status, 200)
        return turn

    @router.get(f"{prefix}/turns/{{turn}}")
    async def read_turn(
        turn: TurnId,
        backend: UsesBackend,
        agent: Annotated[AgentRef, found],
        wait: Annotated[float, Query(ge=0, le=LONGEST_WAIT, description="Seconds")] = 0,
    ) -> Turn:
        return await backend.turn(AwaitTurn(**dict(agent), id=turn), wait)

    @router.post(f"{prefix}/turns/{{turn}}/cancel")
    async def cancel_turn(
        turn: TurnId, backend: UsesBackend, agent: Annotated[AgentRef, found]
    ) -> Turn:
        """Also cancels what it delegated. A turn that has not yet arrived will never run."""
        return await backend.ask(queries_of(agent).cancel, TurnRef(**dict(agent), id=turn))

    @router.get(f"{prefix}/messages", response_model_exclude_none=True)
    async def read_history(
        backend: UsesBackend,
        agent: Annotated[AgentRef, found],
        after: Annotated[int, Query(ge=0, lt=2**48)] = 0,
        limit: Annotated[int, Query(ge=1, le=limits.PAGE_MESSAGES)] = limits.PAGE_MESSAGES,
    ) -> History:
        page = ReadHistory(**dict(agent), after=after, limit=limit)
        return await backend.ask(queries_of(agent).history, page)


_add_routes(WORKSPACE, _coordinator)
_add_routes(AGENT, _specialist)


@router.post(f"{AGENT}/trigger", status_code=202, responses=_REFUSED)
async def trigger(body: Trigger, backend: UsesBackend, agent: Specialist) -> Turn:
    """Start a background turn, which nobody waits for."""
    return await backend.send(_request(agent, body, BACKGROUND, None), 0)

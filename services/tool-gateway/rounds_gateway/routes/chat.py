"""The routes that OpenAI clients use."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.requests import ClientDisconnect

from rounds_contracts import subjects
from rounds_contracts.agents import InWorkspace
from rounds_contracts.base import COORDINATOR, Frozen, Workspace
from rounds_contracts.errors import RoundsError
from rounds_gateway.access.grant import granted
from rounds_gateway.backend import UsesBackend
from rounds_gateway.chat import replies
from rounds_gateway.chat.agent import FAMILY, agent_named
from rounds_gateway.chat.completions import Completions
from rounds_gateway.chat.request import Options, SessionId
from rounds_gateway.chat.sessions import Session, SessionList
from rounds_gateway.errors import PassedOnError, error_body
from rounds_gateway.openapi import json_body
from rounds_gateway.routes import STREAM_HEADERS
from rounds_shared.tool_messages import Json
from rounds_shared.tool_messages.rules import ROLES

router = APIRouter(prefix="/v1", tags=["OpenAI"])


class ChatMessage(Frozen):
    role: str = Field(json_schema_extra={"enum": [*ROLES]})
    content: str | list[Json] | None = None
    tool_calls: list[Json] | None = None
    tool_call_id: str | None = None


class ChatRequest(Options):
    """As OpenAI's. Other fields are passed on to an OpenAI-compatible provider."""

    messages: list[ChatMessage] = Field(min_length=1)
    tools: list[Json] | None = None
    tool_choice: str | Json | None = None


class ChatError(Frozen):
    error: Json = Field(description="As in other errors, but with a rule's or a provider's `code`")


_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/event-stream": {}}},
    422: {"model": ChatError, "description": "Invalid messages: `details` lists every fault"},
    502: {"model": ChatError, "description": "The turn or the provider failed"},
    "default": {
        "model": ChatError,
        "description": "Any other error, or a provider's",
    },
}


class Model(Frozen):
    id: str
    object: str = "model"
    created: int = 0
    owned_by: str = FAMILY


class Models(Frozen):
    object: str = "list"
    data: list[Model]


def _completions(request: Request) -> Completions:
    completions: Completions = request.app.state.completions
    return completions


@router.post(
    "/chat/completions", openapi_extra={"requestBody": json_body(ChatRequest)}, responses=_RESPONSES
)
async def complete(request: Request) -> Response:
    """As OpenAI's, with an optional `session_id`."""
    is_stream, chunks = await _completions(request).start(await request.body(), request.headers)
    # Until the first bytes are here, a failure can still have its own status.
    first = await _unless_hung_up(request, anext(chunks) if is_stream else _whole(chunks))
    if not is_stream:
        return Response(first, media_type="application/json")
    stream = _stream(first, chunks)
    return StreamingResponse(stream, media_type="text/event-stream", headers=STREAM_HEADERS)


async def _whole(chunks: AsyncGenerator[bytes]) -> bytes:
    return b"".join([chunk async for chunk in chunks])


async def _unless_hung_up(request: Request, work: Awaitable[bytes]) -> bytes:
    # The body has been read, so the only message left to receive is that the client has gone.
    working, gone = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, gone], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        gone.cancel()


async def _stream(first: bytes, rest: AsyncGenerator[bytes]) -> AsyncIterator[bytes]:
    async with aclosing(rest):
        yield first
        try:
            async for chunk in rest:
                yield chunk
        except (RoundsError, PassedOnError) as error:
            yield replies.frame(error_body(error))


@router.get("/models")
async def list_models(
    request: Request, backend: UsesBackend, workspace: Workspace | None = None
) -> Models:
    """A workspace's agents, and the provider's model that `ROUNDS_MODEL` names.

    The workspace is `default`, unless the key opens only certain ones: then it is each of those.
    """
    grant, names = granted.get(), []
    usual = ["default"] if grant.is_total else sorted(grant.workspaces)
    for wanted in [workspace] if workspace else usual:
        grant.check(wanted)
        listed = await backend.ask(subjects.LIST_AGENTS, InWorkspace(workspace=wanted))
        names += [FAMILY if wanted == "default" else f"{FAMILY}/{wanted}"]
        names += [f"{FAMILY}/{wanted}/{agent.id}" for agent in listed.agents]
    models = [Model(id=name) for name in names]
    if provided := _completions(request).provider_model:
        models.append(Model(id=provided, owned_by="provider"))
    return Models(data=models)


@router.get("/models/{name:path}")
async def read_model(name: str, request: Request, backend: UsesBackend) -> Model:
    agent = agent_named(name)
    if agent and agent.agent == COORDINATOR:
        granted.get().check(agent.workspace)
        return Model(id=name)
    for model in (await list_models(request, backend, agent.workspace if agent else None)).data:
        if model.id == name:
            return model
    raise RoundsError.not_found("Model", name[:200])


@router.get("/sessions")
async def list_sessions(
    request: Request,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> SessionList:
    return await _completions(request).sessions.listing(offset, limit)


@router.get("/sessions/{session:path}")
async def read_session(session: SessionId, request: Request) -> Session:
    return await _completions(request).sessions.show(session)


@router.delete("/sessions/{session:path}")
async def delete_session(session: SessionId, request: Request) -> dict[str, str | bool]:
    await _completions(request).sessions.delete(session)
    return {"id": session, "object": "session.deleted", "deleted": True}

"""A workspace's events, as a stream that a client can resume at any replica."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, suppress
from typing import Annotated

from fastapi import APIRouter, Header, Query
from fastapi.responses import StreamingResponse
from starlette.types import Message, Send

from rounds_contracts import subjects
from rounds_contracts.agents import InWorkspace
from rounds_contracts.base import Workspace
from rounds_contracts.channels import LIST_CHANNELS, Channels
from rounds_contracts.events import Event, FeedPage, ReadFeed
from rounds_gateway.backend import Backend, UsesBackend
from rounds_gateway.following import follow_feed
from rounds_gateway.routes import STREAM_HEADERS, WORKSPACE

router = APIRouter(tags=["Events"])

RESET = 'event: reset\ndata: {"text":"Some events are no longer kept. The oldest follow."}\n'
STALL_SECONDS = 30


class _ImpatientStream(StreamingResponse):
    """Drops a client that has stopped reading. It can resume from its last id."""

    async def stream_response(self, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(STALL_SECONDS):
                await send(message)

        with suppress(TimeoutError):
            await super().stream_response(send_in_time)


@router.get(
    f"{WORKSPACE}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def events(
    workspace: Workspace,
    backend: UsesBackend,
    last_event_id: Annotated[int | None, Header(ge=0, description="0 replays all")] = None,
    after: Annotated[int | None, Query(ge=0, description="The same, for a browser")] = None,
    last: Annotated[int, Query(ge=0, description="With no cursor, replay this many")] = 0,
) -> StreamingResponse:
    """Server-sent events: those after `Last-Event-ID`, or else those from now on."""
    cursor = after if last_event_id is None else last_event_id
    first = await backend.ask(subjects.READ_FEED, ReadFeed(workspace=workspace, after=cursor))
    if cursor is None and last:
        wanted = ReadFeed(workspace=workspace, after=max(0, first.after - last))
        first = await backend.ask(subjects.READ_FEED, wanted)
    return _ImpatientStream(
        _stream(backend, workspace, first),
        media_type="text/event-stream",
        headers=STREAM_HEADERS,
    )


@router.get(f"{WORKSPACE}/channels")
async def list_channels(workspace: Workspace, backend: UsesBackend) -> Channels:
    """How delivery to each of the workspace's channels is going."""
    return await backend.ask(LIST_CHANNELS, InWorkspace(workspace=workspace))


async def _stream(backend: Backend, workspace: str, first: FeedPage) -> AsyncIterator[str]:
    async with aclosing(follow_feed(backend, workspace, first)) as feed:
        async for item in feed:
            if isinstance(item, Event):
                yield _frame(item) + "\n"
            else:
                # A client that hears nothing before it is cut off still knows where to resume.
                yield "".join(_frames(item)) or f"id: {item.after}\n\n"


def _frames(page: FeedPage) -> Iterator[str]:
    if page.reset:
        yield f"{RESET}id: {page.after}\n\n"
    for number, event in enumerate(page.events, page.after + 1):
        yield f"{_frame(event)}id: {number}\n\n"


def _frame(event: Event) -> str:
    return f"event: {event.kind}\ndata: {event.model_dump_json(exclude_none=True)}\n"

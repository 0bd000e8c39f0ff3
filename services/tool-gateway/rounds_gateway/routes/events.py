"""A workspace's events, as a stream that a client can resume at any replica."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Header
from fastapi.responses import StreamingResponse

from rounds_contracts import subjects
from rounds_contracts.base import Workspace
from rounds_contracts.errors import RoundsError
from rounds_contracts.events import Event, FeedPage, ReadFeed
from rounds_gateway.backend import Backend, UsesBackend
from rounds_gateway.routes import WORKSPACE
from rounds_shared.signals import pause

router = APIRouter(tags=["Events"])

# Word that the feed has grown can be lost, and proxies drop a silent connection.
POLL_SECONDS = 5
RESET = 'event: reset\ndata: {"text":"Some events are no longer kept. The oldest follow."}\n'


@router.get(f"{WORKSPACE}/events", response_class=StreamingResponse)
async def events(
    workspace: Workspace,
    backend: UsesBackend,
    last_event_id: Annotated[int | None, Header(description="0 replays all that is kept")] = None,
) -> StreamingResponse:
    """Server-sent events: those after `Last-Event-ID`, or else those from now on."""
    first = await backend.ask(
        subjects.READ_FEED, ReadFeed(workspace=workspace, after=last_event_id)
    )
    return StreamingResponse(
        _stream(backend, workspace, first),
        media_type="text/event-stream",
        headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},
    )


async def _stream(backend: Backend, workspace: str, page: FeedPage) -> AsyncIterator[str]:
    async with backend.listeners.listen(workspace) as listener:
        # A client that hears nothing before it is cut off still knows where to resume.
        yield "".join(_frames(page)) or f"id: {page.after}\n\n"
        read_at = time.monotonic()
        while not backend.listeners.closing:
            while listener.live:
                yield _frame(listener.live.popleft()) + "\n"
            if not (listener.behind or page.more or time.monotonic() >= read_at + POLL_SECONDS):
                await pause(listener.woken, POLL_SECONDS)
                continue
            listener.behind, read_at = False, time.monotonic()
            page = FeedPage(after=page.after + len(page.events), events=[])
            with suppress(RoundsError):
                wanted = ReadFeed(workspace=workspace, after=page.after)
                page = await backend.bus.ask(subjects.READ_FEED, wanted)
            yield "".join(_frames(page)) or ":\n\n"


def _frames(page: FeedPage) -> Iterator[str]:
    if page.reset:
        yield f"{RESET}id: {page.after}\n\n"
    for number, event in enumerate(page.events, page.after + 1):
        yield f"{_frame(event)}id: {number}\n\n"


def _frame(event: Event) -> str:
    return f"event: {event.kind}\ndata: {event.model_dump_json(exclude_none=True)}\n"

"""Following a workspace's events, and one turn among them."""

import asyncio
import math
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from rounds_contracts import subjects
from rounds_contracts.errors import RoundsError
from rounds_contracts.events import Event, FeedPage, ReadFeed
from rounds_contracts.turns import AwaitTurn, SendMessage, Turn
from rounds_gateway.backend import Backend
from rounds_shared.signals import pause
from rounds_shared.tasks import Tasks

# Proxies drop a silent connection.
SILENCE_SECONDS = 5
# An answer waits this long at most for the messages that were sent before it.
FEED_SECONDS = 2


async def follow_feed(
    backend: Backend, workspace: str, page: FeedPage
) -> AsyncGenerator[FeedPage | Event]:
    """This page and each later one, empty if nothing is new, with live events in between."""
    async with backend.listeners.listen(workspace) as listener:
        yield page
        while not backend.listeners.closing:
            while listener.live:
                yield listener.live.popleft()
            if not (listener.behind or page.more):
                await listener.woken.wait()
                listener.woken.clear()
                continue
            listener.behind, after = False, page.after + len(page.events)
            page = await backend.listeners.read(workspace, after) or FeedPage(
                after=after, events=[]
            )
            yield page


async def converse(backend: Backend, message: SendMessage) -> AsyncGenerator[Event | Turn | None]:
    """Sends the message. Yields its steps and messages, its turn, then its late delegates' turns.

    None comes once the message is accepted, and after each silence. Leaving cancels nothing.
    """
    news: asyncio.Queue[Event | Turn | Exception | None] = asyncio.Queue()
    listening, ended = asyncio.Event(), asyncio.Event()

    async def listen() -> None:
        async for event in _events_of(backend, message, listening):
            if event.kind == "turn":
                ended.set()
            elif event.kind in ("step", "message", "approval"):
                news.put_nowait(event)

    async def wait(turn: Turn) -> None:
        try:
            # A repeated message's turn may have ended before anyone was listening.
            is_followed = listening.is_set() and turn.status == "working"
            turn = await _finished(backend, message.workspace, turn)
            if is_followed:
                await pause(ended, FEED_SECONDS)
            news.put_nowait(turn)
            for late in turn.pending:
                working = Turn(id=late.turn, agent=late.agent, status="working")
                news.put_nowait(await _finished(backend, message.workspace, working))
            news.put_nowait(None)
        except Exception as error:  # noqa: BLE001 - it is raised below
            news.put_nowait(error)

    async with aclosing(Tasks()) as tasks:
        tasks.spawn(listen())
        with suppress(TimeoutError):
            await asyncio.wait_for(listening.wait(), FEED_SECONDS)
        tasks.spawn(wait(await backend.send(message, 0)))
        yield None
        async for item in _until_none(news):
            yield item


async def _until_none(
    news: asyncio.Queue[Event | Turn | Exception | None],
) -> AsyncGenerator[Event | Turn | None]:
    while True:
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                item = await news.get()
        except TimeoutError:
            yield None
            continue
        if isinstance(item, Exception):
            raise item
        if item is None:
            return
        yield item


async def _events_of(
    backend: Backend, message: SendMessage, listening: asyncio.Event
) -> AsyncGenerator[Event]:
    """None at all if the notifier is away: the answer does not depend on it."""
    try:
        start = await backend.ask(subjects.READ_FEED, ReadFeed(workspace=message.workspace))
    except RoundsError:
        return
    async with aclosing(follow_feed(backend, message.workspace, start)) as feed:
        async for item in feed:
            listening.set()
            for event in item.events if isinstance(item, FeedPage) else [item]:
                if event.turn == message.id:
                    yield event


async def _finished(backend: Backend, workspace: str, turn: Turn) -> Turn:
    wanted = AwaitTurn(workspace=workspace, agent=turn.agent, id=turn.id)
    return await backend.follow(wanted, turn, math.inf)

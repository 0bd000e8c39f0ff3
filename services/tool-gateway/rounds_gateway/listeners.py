"""Passes live events, and word that a feed has grown, to this process's open event streams."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from rounds_contracts import subjects
from rounds_contracts.agents import InWorkspace
from rounds_contracts.errors import RoundsError
from rounds_contracts.events import Event, FeedGrew, FeedPage, LiveEvent, ReadFeed
from rounds_shared.bus import Bus

# A client that reads too slowly loses live events, and none of the feed.
MOST_LIVE = 1000


@dataclass(eq=False)
class Listener:
    live: deque[Event] = field(default_factory=lambda: deque(maxlen=MOST_LIVE))
    woken: asyncio.Event = field(default_factory=asyncio.Event)
    behind: bool = True


class Listeners:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._by_workspace: dict[str, set[Listener]] = {}
        self._reads: dict[str, dict[int, asyncio.Task[FeedPage | None]]] = {}
        self.closing = False
        bus.listen(subjects.LIVE, self._pass_on, every_replica=True)
        bus.listen(subjects.FEED_GREW, self._pass_on, every_replica=True)

    @asynccontextmanager
    async def listen(self, workspace: str) -> AsyncIterator[Listener]:
        listener = Listener()
        listeners = self._by_workspace.setdefault(workspace, set())
        listeners.add(listener)
        try:
            await self._bus.publish(subjects.LISTENING, InWorkspace(workspace=workspace))
            yield listener
        finally:
            listeners.remove(listener)
            if not listeners:
                del self._by_workspace[workspace]
                self._reads.pop(workspace, None)

    async def read(self, workspace: str, after: int) -> FeedPage | None:
        """Streams at one cursor share one request. None if the notifier is away."""
        reads = self._reads.setdefault(workspace, {})
        if after not in reads:
            reads[after] = asyncio.create_task(self._read(workspace, after))
            reads[after].add_done_callback(lambda _: reads.pop(after))
        return await asyncio.shield(reads[after])

    async def _read(self, workspace: str, after: int) -> FeedPage | None:
        with suppress(RoundsError):
            return await self._bus.ask(
                subjects.READ_FEED, ReadFeed(workspace=workspace, after=after)
            )
        return None

    async def announce(self) -> None:
        """Also has every stream read its feed, since word that it has grown can be lost."""
        for workspace in list(self._by_workspace):
            await self._pass_on(FeedGrew(workspace=workspace))
            await self._bus.publish(subjects.LISTENING, InWorkspace(workspace=workspace))

    def close(self) -> None:
        """End the streams, so that their clients resume at another replica."""
        self.closing = True
        for listeners in self._by_workspace.values():
            for listener in listeners:
                listener.woken.set()

    async def _pass_on(self, news: LiveEvent | FeedGrew) -> None:
        if isinstance(news, FeedGrew):
            self._reads.pop(news.workspace, None)  # A read under way may be too early for it.
        for listener in self._by_workspace.get(news.workspace, ()):
            if isinstance(news, LiveEvent):
                listener.live.append(news.event)
            else:
                listener.behind = True
            listener.woken.set()

"""Puts the notifier together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from rounds_contracts import subjects
from rounds_notifier.feed import Feed
from rounds_shared.connections import connect
from rounds_shared.runtime import outbox
from rounds_shared.settings import Settings


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with connect(settings, subjects.NOTIFIER) as links:
        feed = Feed(links)
        links.bus.answer(subjects.READ_FEED, feed.read)
        outbox.receive(links.bus, "event", feed.take)
        async with links.bus.connected():
            yield

"""Puts the notifier together."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial

from rounds_contracts import subjects
from rounds_contracts.agents import InWorkspace
from rounds_contracts.channels import LIST_CHANNELS, Channels
from rounds_contracts.events import FeedGrew
from rounds_notifier.courier import Channel, Courier
from rounds_notifier.feed import Feed
from rounds_notifier.holdings import FeedHoldings
from rounds_notifier.smarthole import SmartHole
from rounds_shared.connections import Connections, connect
from rounds_shared.database import lead
from rounds_shared.runtime import outbox
from rounds_shared.settings import Settings
from rounds_shared.signals import Signals
from rounds_shared.tasks import Tasks
from rounds_shared.workspaces.keeper import keep


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with connect(settings, subjects.NOTIFIER) as links:
        feed, grew = Feed(links), Signals()
        couriers = [Courier(links, feed, grew, channel) for channel in _channels(links)]

        async def states(wanted: InWorkspace) -> Channels:
            theirs = (c for c in couriers if c.channel.workspace == wanted.workspace)
            return Channels(channels=[await courier.state() for courier in theirs])

        async def wake(news: FeedGrew) -> None:
            grew.fire(news.workspace)

        links.bus.answer(subjects.READ_FEED, feed.read)
        links.bus.answer(LIST_CHANNELS, states)
        keep(FeedHoldings(links, couriers))
        outbox.receive(links.bus, "event", feed.take)
        if couriers:
            links.bus.listen(subjects.FEED_GREW, wake, every_replica=True)
        for courier in couriers:
            await courier.enrol()
        async with links.bus.connected(), aclosing(Tasks()) as tasks:
            for courier in couriers:
                key, seconds = f"{courier.key}:leader", settings.lease_seconds
                tasks.repeat(partial(lead, links.redis, key, seconds, courier.run), seconds / 10)
            yield


def _channels(links: Connections) -> list[Channel]:
    settings = links.settings
    channels: list[Channel] = []
    if settings.notify_urls:
        # Apprise takes a second to load its plugins.
        from rounds_notifier import notifications

        channels += notifications.configured(settings.notify_urls.get_secret_value())
    if settings.smarthole_url:
        channels.append(SmartHole(links, settings.smarthole_url))
    return channels

"""Puts ao-messenger together. It reaches no network and makes no wallet until it is asked to."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from rounds_ao.courier import Courier
from rounds_ao.dispatcher import Dispatcher
from rounds_ao.holdings import AoHoldings
from rounds_ao.keys.wallet import Wallet
from rounds_ao.networks.base import Network
from rounds_ao.networks.index import Index
from rounds_ao.networks.legacy import Legacy
from rounds_ao.networks.mainnet import Mainnet
from rounds_ao.reads import Reads
from rounds_ao.store import Store
from rounds_ao.writes import Writes
from rounds_contracts import ao, subjects
from rounds_shared.bus import Bus
from rounds_shared.connections import connect
from rounds_shared.settings import Settings
from rounds_shared.tasks import Tasks
from rounds_shared.workspaces.keeper import keep

AGENDA_SECONDS = 1


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with (
        connect(settings, subjects.AO) as links,
        aclosing(Wallet(settings, links.redis, links.prefix)) as wallet,
        aclosing(_network(settings, wallet)) as network,
        aclosing(Index(settings.ao_gateway_url)) as index,
    ):
        bus, store, tasks = links.bus, Store(links.redis, links.prefix), Tasks()
        courier = Courier(network, wallet, store, settings.ao_timeout)
        dispatcher = Dispatcher(bus, store, courier, tasks, settings.lease_seconds)
        bus.listen(ao.SETTLED, dispatcher.wake, every_replica=True)
        keep(AoHoldings(links, store))
        _answer(
            bus,
            Writes(store, network, dispatcher),
            Reads(network, index, wallet, store, settings.ao_timeout),
        )
        # Writes stop before the bus does, and again after, in case a last request started one.
        async with aclosing(tasks), bus.connected(), aclosing(tasks):
            tasks.repeat(dispatcher.take_due, AGENDA_SECONDS)
            yield


def _network(settings: Settings, wallet: Wallet) -> Network:
    return Legacy(settings) if settings.ao_mode == "legacy" else Mainnet(settings, wallet)


def _answer(bus: Bus, writes: Writes, reads: Reads) -> None:
    bus.answer(ao.SUBMIT, writes.submit)
    bus.answer(ao.PROPOSE, writes.propose)
    bus.answer(ao.LIST_APPROVALS, writes.waiting)
    bus.answer(ao.DECIDE, writes.decide)
    bus.answer(ao.IDENTITY, reads.identity)
    bus.answer(ao.DRY_RUN, reads.dry_run, ao.READ_SECONDS)
    bus.answer(ao.READ_RESULT, reads.result, ao.READ_SECONDS)
    bus.answer(ao.FIND_MESSAGES, reads.messages, ao.READ_SECONDS)

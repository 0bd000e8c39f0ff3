"""Works the agenda of writes, which any replica may take from."""

from contextlib import aclosing, suppress

import structlog

from rounds_ao.courier import Courier, stranded
from rounds_ao.notices import tell_agent
from rounds_ao.store import Lease, LeaseLostError, Progress, Store, Stored
from rounds_contracts import ao, limits
from rounds_shared.bus import Bus
from rounds_shared.signals import Signals, pause
from rounds_shared.tasks import Runs, Tasks

log = structlog.get_logger()

# Beyond this many at work, the rest wait on the agenda.
MOST_WRITES = 200


class Dispatcher:
    def __init__(
        self, bus: Bus, store: Store, courier: Courier, tasks: Tasks, lease_seconds: float
    ) -> None:
        self._bus, self._store, self._courier = bus, store, courier
        self._lease_seconds = lease_seconds
        self._runs, self._signals = Runs[str](tasks, self._work), Signals()

    async def take_due(self) -> None:
        for name in await self._store.due(MOST_WRITES):
            self._start(name)

    async def settled(self, name: str) -> Stored:
        """The write once it has an outcome, or as it stands when the request has been held."""
        with self._signals.watch(name) as signal:
            stored = await self._store.get(name)
            if stored.progress.delivery.status != "working":
                return stored
            self._start(name)
            await pause(signal, limits.HOLD_SECONDS)
        return await self._store.get(name)

    async def wake(self, settled: ao.Settled) -> None:
        self._signals.fire(settled.name)

    def _start(self, name: str) -> None:
        if len(self._runs) < MOST_WRITES:
            self._runs.nudge(name)

    async def _work(self, name: str) -> None:
        """Whatever stops this early, the write is due again when the lease ends."""
        lease = Lease(self._store, name, self._lease_seconds)
        if not await lease.claim():
            return
        with suppress(LeaseLostError):
            async with aclosing(Tasks()) as renewal:
                renewal.repeat(lease.renew, self._lease_seconds / 3)
                await self._finish(name, lease)

    async def _finish(self, name: str, lease: Lease) -> None:
        stored = await self._store.get(name)
        delivery = stored.progress.delivery
        if delivery.status == "working":
            delivery = await self._outcome(name, stored, lease)
            await lease.save(Progress(delivery=delivery))
            log.info("write settled", status=delivery.status, message_id=delivery.message_id)
            await self._bus.publish(ao.SETTLED, ao.Settled(name=name))
        if await tell_agent(self._bus, stored, delivery):
            await self._store.close(name)

    async def _outcome(self, name: str, stored: Stored, lease: Lease) -> ao.Delivery:
        try:
            return await self._courier.carry(stored, lease)
        except LeaseLostError:
            raise
        except Exception:
            # Left on the agenda, it would fail in the same way for ever.
            log.exception("write failed")
            progress = (await self._store.get(name)).progress
            return stranded(progress, "ao-messenger failed; see its log.")

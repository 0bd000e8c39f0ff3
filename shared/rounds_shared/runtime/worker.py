"""Runs agents' turns in this process: one at a time for each agent, many agents side by side."""

import asyncio
from contextlib import suppress

import structlog
from cachetools import LRUCache

from rounds_shared import metrics
from rounds_shared.connections import Connections
from rounds_shared.conversation.context import BYTES_PER_TOKEN
from rounds_shared.runtime.lease import Assignment, Lease, Memory, RefusedError
from rounds_shared.runtime.live import Audience
from rounds_shared.runtime.repairs import Repairs
from rounds_shared.runtime.role import Role
from rounds_shared.runtime.scripts import Address, Scripts
from rounds_shared.runtime.turn import MOST_CRASHES, TurnRun
from rounds_shared.signals import Signals, pause
from rounds_shared.tasks import Tasks

log = structlog.get_logger()

CACHE_BYTES = 128 * 2**20
ENTRY_OVERHEAD_BYTES = 1000


class Worker:
    def __init__(
        self,
        links: Connections,
        scripts: Scripts,
        signals: Signals,
        role: Role,
        tasks: Tasks | None = None,
    ) -> None:
        self._links, self._scripts, self._signals, self._role = links, scripts, signals, role
        self._repairs = Repairs(scripts, tasks or Tasks(), role)
        self._audience = Audience(links.bus)
        self._working = metrics.AGENTS_WORKING.labels(links.service)
        self._memories: LRUCache[Address, Memory] = LRUCache(CACHE_BYTES, getsizeof=_bytes_in)
        self._last_try: tuple[Assignment, int] | None = None
        """The turn here that one more crash would fail, and where its journal ended."""

    async def drain(self, address: Address) -> None:
        """Run the agent's turns until its mailbox is empty, unless another worker has it."""
        memory = self._memories.pop(address, None)
        lease = Lease(self._scripts, self._links.settings, address, memory)
        finished = True
        try:
            with (
                self._working.track_inprogress(),
                self._signals.watch(f"lease {address}") as changed,
            ):
                while work := await lease.begin():
                    if not self._may_run(work):
                        await lease.release()
                        break
                    try:
                        finished = await self._run(lease, work, changed)
                    finally:
                        if self._last_try and self._last_try[0] is work:
                            self._last_try = None
                    if not finished or work.crashes:
                        await self._repairs.make(address)
        except asyncio.CancelledError:
            with suppress(TimeoutError):
                async with asyncio.timeout(2):
                    await lease.release()
            raise
        # A turn that was stopped part-way may have been a deleted agent's.
        if finished and lease.memory and _bytes_in(lease.memory) <= CACHE_BYTES:
            self._memories[address] = lease.memory

    def forget(self, address: Address) -> None:
        self._memories.pop(address, None)

    def _may_run(self, work: Assignment) -> bool:
        """Last tries go one at a time, or a turn that kills its worker would fail all beside it."""
        if work.crashes != MOST_CRASHES - 1 or work.cancelled:
            return True
        if self._last_try and self._last_try[0].context.end == self._last_try[1]:
            return False
        self._last_try = work, work.context.end
        return True

    async def _run(self, lease: Lease, work: Assignment, changed: asyncio.Event) -> bool:
        """Renew the lease while the turn runs. False if the turn was stopped part-way."""
        settings = self._links.settings
        run = TurnRun(self._role, lease, work, self._audience, settings.turn_tokens)
        turn = asyncio.create_task(run.run())
        turn.add_done_callback(lambda _: changed.set())
        try:
            while True:
                await pause(changed, settings.lease_seconds / 3)
                if turn.done() or not await lease.renew(work):
                    break
        finally:
            while not turn.done():
                turn.cancel()
                await asyncio.wait([turn], timeout=1)
        if turn.cancelled() or isinstance(turn.exception(), RefusedError):
            log.info("turn interrupted", agent=str(work.agent.address), turn=work.turn)
            return False
        turn.result()
        return True


def _bytes_in(memory: Memory) -> int:
    """Roughly: the view as objects and as wire bytes, and the last turn at full length."""
    context = memory.context
    view = 2 * context.tokens * BYTES_PER_TOKEN + len(context.view) * ENTRY_OVERHEAD_BYTES
    return 10_000 + view + sum(len(entry.content) for entry in context.turn)

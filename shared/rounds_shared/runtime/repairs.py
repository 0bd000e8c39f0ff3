"""Has the role tidy up after an interrupted turn, without undoing a later turn's work."""

import asyncio

import structlog

from rounds_shared.runtime.role import Role
from rounds_shared.runtime.scripts import Address, Scripts
from rounds_shared.tasks import Runs, Tasks

log = structlog.get_logger()

REST_SECONDS = 1


class Repairs:
    """A repair holds no lease, so one that overlaps a turn is made again once the agent rests."""

    def __init__(self, scripts: Scripts, tasks: Tasks, role: Role) -> None:
        self._run, self._repair = scripts.run, role.repair
        self._later = Runs[Address](tasks, self._make_at_rest)

    async def make(self, address: Address) -> None:
        if not self._repair:
            return
        before = await self._rest(address)
        try:
            await self._repair(address)
        except Exception:
            log.exception("repair failed", agent=str(address))
        if not before or before != await self._rest(address):
            self._later.nudge(address)

    async def _make_at_rest(self, address: Address) -> None:
        while not await self._rest(address):  # noqa: ASYNC110
            await asyncio.sleep(REST_SECONDS)
        await self.make(address)

    async def _rest(self, address: Address) -> list[object]:
        _, *name = await self._run("rest", address)
        return name

"""The requests about research agents themselves: making, listing, steering and deleting them."""

import asyncio
from functools import partial

import structlog

from rounds_contracts import agents
from rounds_contracts.base import COORDINATOR, agent_id
from rounds_contracts.errors import RoundsError
from rounds_contracts.letters import Control, Letters
from rounds_contracts.subjects import AO, Nothing
from rounds_contracts.turns import Questions
from rounds_contracts.workspaces import KEEPERS, Erase
from rounds_research import watch_tables
from rounds_research.files.shelf import TABLES, Shelf
from rounds_research.reports.searches import SEARCHES
from rounds_shared.connections import Connections
from rounds_shared.runtime.host import Host, address_of
from rounds_shared.runtime.scripts import Address
from rounds_shared.workspaces.holdings import members
from rounds_shared.workspaces.log_file import LogFile

log = structlog.get_logger()

# For a tool that was writing a file when its turn was stopped.
SETTLE_SECONDS = 0.25


class Registry:
    def __init__(self, links: Connections, host: Host) -> None:
        self._links, self._host, self._store = links, host, host.store
        self.log_file = LogFile(links.redis)

    async def create(self, agent: agents.CreateAgent) -> agents.AgentCreated:
        address = Address(agent.workspace, agent_id(agent.name))
        await self._store.create(address, agent)
        return agents.AgentCreated(agent_id=address.agent)

    async def listing(self, wanted: agents.InWorkspace) -> agents.Agents:
        return agents.Agents(agents=await self._store.agents(wanted.workspace))

    async def questions(self, wanted: agents.InWorkspace) -> Questions:
        return Questions(questions=await self._store.questions(wanted.workspace))

    async def delete(self, agent: agents.AgentRef) -> Nothing:
        address, redis, prefix = address_of(agent), self._links.redis, self._links.prefix
        if address.agent == COORDINATOR:
            raise RoundsError.not_found("Agent", address.agent)
        await self._withdraw_writes(agent)
        working = await redis.hexists(self._store.key(address, "state"), "turn")
        try:
            await self._store.delete(address, *watch_tables.TABLES, *TABLES, SEARCHES)
            if working:
                await asyncio.sleep(SETTLE_SECONDS)
                await self._withdraw_writes(agent)
        finally:
            # Also if the agent is gone: an earlier deletion may have died before these steps.
            await redis.unlink(watching := f"{prefix}:watching:{address}", f"{watching}:tries")
            for alarm in await members(redis, f"{prefix}:agenda", f"alarm {address}/*"):
                await self._store.forget_alarm(address, alarm.rpartition("/")[2])
            await self.repair(address)
        self.log_file.rewrite_soon()
        return Nothing()

    async def _withdraw_writes(self, agent: agents.AgentRef) -> None:
        """So that nobody approves an AO write for an agent that is gone."""
        try:
            await self._links.bus.ask(KEEPERS[AO].erase, Erase(**dict(agent)))
        except RoundsError:
            # With the AO tools off, ao-messenger need not be running at all.
            if self._links.settings.ao_tools:
                raise

    async def files(self, agent: agents.AgentRef) -> agents.Files:
        return agents.Files(files=[*await (await self.own_shelf(agent)).latest()])

    async def file(self, wanted: agents.ReadFile) -> agents.FileContent:
        return await (await self.own_shelf(wanted)).read(wanted.path, wanted.version)

    async def obey(self, letters: Letters[Control]) -> int:
        """Each control can be repeated, so no mark is kept of those already obeyed."""
        for control in letters.bodies:
            try:
                if control.cancel:
                    await self._host.cancel(control.cancel)
                if control.detach:
                    await self._host.message(control.detach)
            except RoundsError as error:
                # Such as an agent deleted meanwhile. Trying again would block the later letters.
                log.warning("control dropped", code=error.code.value)
        return letters.first + len(letters.bodies) - 1

    async def repair(self, address: Address) -> None:
        await self.shelf(address, await self._store.incarnation(address)).repair()

    def shelf(self, address: Address, incarnation: str | None) -> Shelf:
        table = partial(self._store.key, address)
        return Shelf(self._links.files, self._links.redis, table, *address, incarnation)

    async def own_shelf(self, agent: agents.AgentRef) -> Shelf:
        incarnation = await self._store.incarnation(address_of(agent))
        if incarnation is None:
            raise RoundsError.not_found("Agent", agent.agent)
        return self.shelf(address_of(agent), incarnation)

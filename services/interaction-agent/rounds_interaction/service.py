"""Puts interaction-agent together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from rounds_contracts import subjects
from rounds_interaction.delegation import Delegator, MessageToResearchAgent
from rounds_interaction.desk import Desk
from rounds_interaction.extractive import next_reply
from rounds_interaction.prompt import SYSTEM_PROMPT
from rounds_interaction.tools import registry_tools
from rounds_shared.ao.tools import ao_tools
from rounds_shared.connections import connect
from rounds_shared.models import open_model
from rounds_shared.runtime import outbox
from rounds_shared.runtime.host import Host
from rounds_shared.runtime.role import Role
from rounds_shared.runtime.send_message import send_message_tool
from rounds_shared.runtime.tools import Tool
from rounds_shared.settings import Settings
from rounds_shared.workspaces.agents import AgentHoldings
from rounds_shared.workspaces.keeper import keep


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[None]:
    async with (
        connect(settings, subjects.INTERACTION) as links,
        open_model(settings, next_reply) as model,
    ):
        bus, host = links.bus, Host(links)
        desk = Desk(bus, host)
        bus.answer(subjects.COORDINATOR.message, desk.message)
        bus.answer(subjects.COORDINATOR.turn, desk.turn)
        bus.answer(subjects.COORDINATOR.cancel, desk.cancel)
        bus.answer(subjects.COORDINATOR.history, host.history)
        bus.answer(subjects.COORDINATOR.questions, desk.questions)
        outbox.receive(bus, "relay", desk.hear)
        keep(AgentHoldings(links, host.store))
        delegator = Delegator(bus, host.store, settings.delegate_timeout)
        tools = [
            *registry_tools(bus, settings.delegate_timeout),
            Tool("message_to_research_agent", MessageToResearchAgent, delegator.run),
            send_message_tool(desk.review),
            *ao_tools(settings, bus),
        ]
        async with host.running(Role(model, lambda _: SYSTEM_PROMPT, tools, desk.review)):
            yield

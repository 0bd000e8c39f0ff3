"""The tools with which the interaction agent finds and makes research agents."""

from typing import Any

from pydantic import Field

from rounds_contracts import agents, subjects
from rounds_contracts.base import AgentName, Description, Text
from rounds_shared.bus import Bus
from rounds_shared.runtime.tools import Arguments, Call, Outcome, Tool, as_json


class CreateAgent(Arguments):
    """Create a research agent for a new topic. This starts no work."""

    name: AgentName = Field(description="Short, such as dmd_research")
    description: Description = Field(description="The topic that it keeps")
    message: Text | None = Field(None, description="A standing brief, kept in its history")

    def step(self) -> str:
        return f"Creating the agent {self.name}"


class ListAgents(Arguments):
    """List the research agents and their topics."""


def registry_tools(bus: Bus, seconds: float) -> list[Tool[Any]]:
    """Each waits for up to `seconds` if research-agent is away."""

    async def create(arguments: CreateAgent, call: Call) -> Outcome:
        request = agents.CreateAgent(
            workspace=call.workspace,
            key=call.key,
            name=arguments.name,
            description=arguments.description,
            brief=arguments.message,
        )
        created = await bus.insist(subjects.CREATE_AGENT, request, seconds)
        return Outcome(as_json(created.model_dump()))

    async def list_agents(_: ListAgents, call: Call) -> Outcome:
        request = agents.InWorkspace(workspace=call.workspace)
        listed = await bus.insist(subjects.LIST_AGENTS, request, seconds)
        return Outcome(as_json(listed.model_dump(exclude={"agents": {"__all__": {"turn"}}})))

    return [Tool("create_agent", CreateAgent, create), Tool("list_agents", ListAgents, list_agents)]

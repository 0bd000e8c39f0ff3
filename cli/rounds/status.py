"""`rounds status`."""

import asyncio
from contextlib import aclosing

from rounds import screen
from rounds.client import Client
from rounds.connecting import key_for
from rounds.stack import state
from rounds_contracts.agents import Agents, AgentSummary, InWorkspace
from rounds_contracts.base import Frozen
from rounds_contracts.channels import Channels, ChannelState
from rounds_contracts.turns import Question, Questions
from rounds_contracts.watches import Watch, Watches
from rounds_shared.settings import Settings

NOT_RUNNING = 3


class Status(Frozen):
    url: str | None = None
    agents: list[AgentSummary] = []
    questions: list[Question] = []
    watches: list[Watch] = []
    channels: list[ChannelState] = []


def status(settings: Settings, workspace: str, as_json: bool = False) -> int:
    """0 if all is well, 1 if something is failing. Starts nothing."""
    found = state.read(settings.data)
    url = settings.url or (found.url if found else None)
    if url is None:
        told = "Rounds is not running, so no watch runs and nothing is delivered."
        screen.listing(Status(), [told], as_json=as_json)
        return NOT_RUNNING
    InWorkspace(workspace=workspace)
    return asyncio.run(_report(url, workspace, key_for(settings, workspace), as_json))


async def _report(url: str, workspace: str, key: str | None, as_json: bool) -> int:
    async with aclosing(Client(url, workspace, key)) as client:
        agents = Agents(**await client.request("GET", "/agents")).agents
        questions = Questions(**await client.request("GET", "/questions")).questions
        watches = Watches(**await client.request("GET", "/watches")).watches
        channels = Channels(**await client.request("GET", "/channels")).channels
    unwell = sum(bool(watch.failures or watch.overdue) for watch in watches)
    lines = [
        f"Rounds is running at {url}.",
        f"Agents: {len(agents)}, of which {sum(bool(agent.turn) for agent in agents)} at work",
        f"Watches: {len(watches)}, of which {unwell} failing or overdue",
        *(f"{q.agent} asks ({q.id}): {q.text}" for q in questions),
        *map(_channel, channels),
    ]
    found = Status(url=url, agents=agents, questions=questions, watches=watches, channels=channels)
    screen.listing(found, lines, as_json=as_json)
    return int(bool(unwell) or any(channel.error for channel in channels))


def _channel(channel: ChannelState) -> str:
    told = "delivering"
    if channel.failing_since:
        since = f"{channel.failing_since.astimezone():%Y-%m-%d %H:%M}"
        told = f"FAILING since {since}, as {channel.error}; {channel.behind} events behind"
    lost = "; it has missed events that the feed no longer keeps" if channel.lost else ""
    return f"Channel {channel.name}: {told}{lost}"

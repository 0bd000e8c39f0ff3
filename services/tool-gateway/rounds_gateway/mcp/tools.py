"""The tools for asking agents, and for reading what they wrote."""

import itertools
import uuid
from contextlib import aclosing
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

from rounds_contracts import agents, limits, subjects
from rounds_contracts.base import COORDINATOR, agent_id
from rounds_contracts.checks import Check, Checked
from rounds_contracts.errors import RoundsError
from rounds_contracts.events import Event
from rounds_contracts.records import Results, Search
from rounds_contracts.turns import Origin, SendMessage, Turn
from rounds_gateway.backend import Backend
from rounds_gateway.following import converse
from rounds_gateway.mcp.calls import hints, shown, workspace

CHANNEL = "mcp"
ABSTRACT_CHARS = 3000

AgentId = Annotated[str, Field(description="As list_agents gives it")]
ReplyTo = Annotated[str | None, Field(description="The id of the question that this answers")]

_LOCAL_READ = hints(read_only=True, repeatable=True, open_world=False)
_RESEARCH = hints(read_only=False, repeatable=False, open_world=True)


class Answer(Turn):
    messages: list[str] = Field([], description="What agents told the user on the way")
    late: list[Turn] = Field([], description="The answers of the delegates in `pending`")


def add_turn_tools(server: MCPServer, backend: Backend) -> None:
    @server.tool(title="Ask Rounds", annotations=_RESEARCH)
    async def ask(message: str, context: Context[Any, Any], reply_to: ReplyTo = None) -> Answer:
        """Ask a medical research question, or a follow-up. It goes to a lasting research agent,
        which searches the literature and keeps a cited report. Can take minutes."""
        with shown():
            return await _answer(backend, context, COORDINATOR, message, reply_to)

    @server.tool(title="Message a research agent", annotations=_RESEARCH)
    async def message_to_research_agent(
        agent_id: AgentId, message: str, context: Context[Any, Any], reply_to: ReplyTo = None
    ) -> Answer:
        """Send one research agent a request, and wait for its answer."""
        with shown():
            return await _answer(backend, context, _agent(agent_id).agent, message, reply_to)


def add_agent_tools(server: MCPServer, backend: Backend) -> None:
    creates = hints(read_only=False, repeatable=True, open_world=False)

    @server.tool(title="Create a research agent", annotations=creates)
    async def create_agent(
        name: str, description: str, message: str | None = None
    ) -> agents.AgentCreated:
        """Create a research agent for the topic in `description`. `message` is a standing brief.
        This starts no work."""
        with shown():
            request = agents.CreateAgent(
                workspace=workspace.get(),
                key=uuid.uuid4().hex,
                name=name,
                description=description,
                brief=message or None,
            )
            return await backend.ask(subjects.CREATE_AGENT, request)

    @server.tool(title="List research agents", annotations=_LOCAL_READ)
    async def list_agents() -> agents.Agents:
        """List the research agents and their topics."""
        with shown():
            wanted = agents.InWorkspace(workspace=workspace.get())
            return await backend.ask(subjects.LIST_AGENTS, wanted)

    @server.tool(title="List an agent's files", annotations=_LOCAL_READ)
    async def list_files(agent_id: AgentId) -> agents.Files:
        """List a research agent's reports and other files."""
        with shown():
            return await backend.ask(subjects.LIST_FILES, _agent(agent_id))

    @server.tool(title="Read an agent's file", annotations=_LOCAL_READ)
    async def read_file(
        agent_id: AgentId, path: str, version: int | None = None
    ) -> agents.FileContent:
        """Read a research agent's file, such as reports/findings.md."""
        with shown():
            wanted = agents.ReadFile(**dict(_agent(agent_id)), path=path, version=version)
            return await backend.ask(subjects.READ_FILE, wanted)


def add_source_tools(server: MCPServer, backend: Backend) -> None:
    searches = hints(read_only=True, repeatable=True, open_world=True)

    @server.tool(title="Search the literature", annotations=searches)
    async def search_sources(
        query: str, sources: list[str] | None = None, limit: int = 10
    ) -> Results:
        """Search the user's library and the outside sources. One that failed is named in
        `warnings`, and was not searched."""
        with shown():
            wanted = Search(workspace=workspace.get(), query=query, sources=sources, limit=limit)
            results = await backend.ask(subjects.SEARCH, wanted, limits.SEARCH_SECONDS + 1)
        short = [r.model_copy(update={"abstract": _start(r.abstract)}) for r in results.records]
        return results.model_copy(update={"records": short})

    @server.tool(title="Check citations", annotations=searches)
    async def check_citations(text: str) -> Checked:
        """Check each claim in a text against the source that it cites, as in [PMID:10449429].
        Finds unknown and retracted sources, misquotations and wrong numbers. A pass is no proof."""
        with shown():
            wanted = Check(workspace=workspace.get(), text=text)
            return await backend.ask(subjects.CHECK, wanted, limits.CHECK_SECONDS + 1)


def _start(text: str) -> str:
    return text if len(text) <= ABSTRACT_CHARS else f"{text[:ABSTRACT_CHARS]}…"


def _agent(name: str) -> agents.AgentRef:
    if agent_id(name) == COORDINATOR or not 0 < len(name) <= 100:
        raise RoundsError.not_found("Agent", name[:100])
    return agents.AgentRef(workspace=workspace.get(), agent=agent_id(name))


async def _answer(
    backend: Backend, context: Context[Any, Any], agent: str, text: str, reply_to: str | None
) -> Answer:
    turn = uuid.uuid4().hex
    message = SendMessage(
        workspace=workspace.get(),
        agent=agent,
        id=turn,
        message=text,
        reply_to=reply_to or None,
        origin=Origin(channel=CHANNEL, turn=turn),
    )
    turns: list[Turn] = []
    said: list[str] = []
    progress = itertools.count(1)
    async with aclosing(converse(backend, message)) as news:
        async for item in news:
            if isinstance(item, Turn):
                turns.append(item)
                continue
            # Silence is reported too, since a host may give up on a call that shows no progress.
            await context.report_progress(next(progress), message=item.text if item else None)
            if isinstance(item, Event) and item.kind != "step":
                said.append(item.text)
    if turns[0].error:
        raise RoundsError.of(turns[0].error)
    return Answer(**dict(turns[0]), messages=said, late=turns[1:])

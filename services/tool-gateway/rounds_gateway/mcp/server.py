"""The MCP endpoint. It keeps no sessions, so any replica can take any request."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from importlib.metadata import version
from urllib.parse import quote

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ResourceError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import Resource
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from rounds_contracts import agents, subjects
from rounds_contracts.instructions import MCP_INSTRUCTIONS
from rounds_gateway.access.grant import granted
from rounds_gateway.backend import Backend
from rounds_gateway.mcp import tools
from rounds_gateway.mcp.ao_tools import add_ao_tools
from rounds_gateway.mcp.calls import shown, workspace
from rounds_shared.tasks import Tasks

PATH = "/mcp"


class _Server(MCPServer):
    backend: Backend

    async def list_resources(self) -> list[Resource]:
        """Every file of every agent."""
        here = agents.InWorkspace(workspace=workspace.get())
        resources = []
        for agent in (await self.backend.ask(subjects.LIST_AGENTS, here)).agents:
            owner = agents.AgentRef(workspace=here.workspace, agent=agent.id)
            resources += [
                Resource(
                    uri=f"rounds://agents/{agent.id}/files/{quote(file.path)}",
                    name=f"{agent.id}/{file.path}",
                    description=agent.description,
                    mime_type="text/markdown",
                    size=file.size,
                )
                for file in (await self.backend.ask(subjects.LIST_FILES, owner)).files
            ]
        return resources


def make_server(backend: Backend) -> MCPServer:
    server = _Server(
        "rounds", "Rounds", instructions=MCP_INSTRUCTIONS, version=version("rounds"), log_level=None
    )
    server.backend = backend
    for add in (tools.add_turn_tools, tools.add_agent_tools, tools.add_source_tools, add_ao_tools):
        add(server, backend)

    @server.resource("rounds://agents/{agent}/files/{+path}", mime_type="text/markdown")
    async def report(agent: str, path: str) -> str:
        """A research agent's report, or another of its files."""
        with shown(ResourceError):
            wanted = agents.ReadFile(workspace=workspace.get(), agent=agent, path=path)
            return (await backend.ask(subjects.READ_FILE, wanted)).content

    return server


class _Endpoint:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        named = QueryParams(scope["query_string"]).get("workspace", "default")
        granted.get().check(named)
        token = workspace.set(agents.InWorkspace(workspace=named).workspace)
        try:
            await self._app(scope, receive, send)
        finally:
            workspace.reset(token)


@asynccontextmanager
async def open_endpoint(backend: Backend) -> AsyncIterator[ASGIApp]:
    server = make_server(backend)
    # The gateway checks Host and Origin itself, for every route.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(stateless_http=True, transport_security=unchecked)
    started = asyncio.Event()

    async def run() -> None:
        # In a task of its own, or its task group would wrap the errors of the whole service.
        async with server.session_manager.run():
            started.set()
            await asyncio.Future()

    async with aclosing(Tasks()) as tasks:
        tasks.spawn(run())
        await started.wait()
        yield _Endpoint(app)

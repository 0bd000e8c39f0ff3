"""`rounds mcp`: the gateway's MCP server, on standard input and output."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any, TypeVar
from urllib.parse import urlencode

import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from rounds.connecting import key_for
from rounds.line import bearing
from rounds.refusals import parsed, refusal
from rounds.stack import background
from rounds_contracts.instructions import MCP_INSTRUCTIONS
from rounds_shared.settings import Settings, SetupError

T = TypeVar("T")
Context = ServerRequestContext[Any]


class _Bridge:
    """Connects anew for each request, so that Rounds can stop and start while the host runs."""

    def __init__(self, settings: Settings, workspace: str) -> None:
        self._settings, self._query = settings, urlencode({"workspace": workspace})
        self._headers = bearing(key_for(settings, workspace))
        self._finding = asyncio.Lock()

    async def _ask(self, request: Callable[[Client], Awaitable[T]]) -> T:
        try:
            async with self._finding:
                url = await asyncio.to_thread(background.gateway, self._settings)
            hooks = {"response": [_raise_if_turned_away]}
            async with (
                httpx2.AsyncClient(headers=self._headers, timeout=300, event_hooks=hooks) as http,
                Client(
                    streamable_http_client(f"{url}/mcp?{self._query}", http_client=http)
                ) as client,
            ):
                return await request(client)
        except Exception as error:
            raise _for_host(error) from error

    async def tools(self, _: Context, __: object) -> types.ListToolsResult:
        return await self._ask(lambda client: client.list_tools())

    async def call(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        async def pass_on(progress: float, total: float | None, message: str | None) -> None:
            await context.session.report_progress(progress, total, message)

        return await self._ask(
            lambda client: client.call_tool(
                params.name, params.arguments, progress_callback=pass_on
            )
        )

    async def resources(self, _: Context, __: object) -> types.ListResourcesResult:
        return await self._ask(lambda client: client.list_resources())

    async def templates(self, _: Context, __: object) -> types.ListResourceTemplatesResult:
        return await self._ask(lambda client: client.list_resource_templates())

    async def read(
        self, _: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        return await self._ask(lambda client: client.read_resource(params.uri))


async def _raise_if_turned_away(response: httpx2.Response) -> None:
    """The package would hide the reason."""
    if response.status_code in (401, 403, 421, 429):
        where = f"{response.url.scheme}://{response.url.netloc.decode()}"
        refused = refusal(where, parsed(await response.aread()), response.status_code)
        raise MCPError(types.INVALID_REQUEST, str(refused))


def _for_host(error: BaseException) -> MCPError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, MCPError):
        return error
    reason = str(error) if isinstance(error, SetupError) else f"Rounds is not answering: {error!r}"
    return MCPError(types.INTERNAL_ERROR, reason)


def serve(settings: Settings, workspace: str) -> None:
    async def run() -> None:
        bridge = _Bridge(settings, workspace)
        server: Server[Any] = Server(
            "rounds",
            version=version("rounds"),
            instructions=MCP_INSTRUCTIONS,
            on_list_tools=bridge.tools,
            on_call_tool=bridge.call,
            on_list_resources=bridge.resources,
            on_list_resource_templates=bridge.templates,
            on_read_resource=bridge.read,
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(run())

"""Puts tool-gateway together."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, aclosing, asynccontextmanager, nullcontext
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from starlette.routing import Route
from starlette.types import ASGIApp

from rounds_contracts import limits, subjects
from rounds_gateway.backend import Backend
from rounds_gateway.chat.completions import Completions, open_completions
from rounds_gateway.errors import ErrorBody, handle_errors
from rounds_gateway.mcp.server import PATH as MCP_PATH
from rounds_gateway.mcp.server import open_endpoint
from rounds_gateway.origins import SameOrigin
from rounds_gateway.routes import (
    agents,
    ao,
    chat,
    checks,
    events,
    exports,
    library,
    page,
    probes,
    turns,
    watches,
)
from rounds_shared.connections import connect
from rounds_shared.http import local_url
from rounds_shared.settings import Settings, SetupError
from rounds_shared.tasks import Tasks

SWEEP_SECONDS = 3600


def make_app(
    settings: Settings, backend: Backend, completions: Completions, mcp: ASGIApp
) -> FastAPI:
    errors = {"model": ErrorBody, "description": "Refused"}
    app = FastAPI(title="Rounds", version=version("rounds"), responses={"4XX": errors})
    app.state.backend, app.state.completions = backend, completions
    for routes in (
        chat,
        turns,
        agents,
        exports,
        library,
        checks,
        watches,
        events,
        ao,
        page,
        probes,
    ):
        app.include_router(routes.router)
    app.router.routes.append(Route(MCP_PATH, mcp))
    handle_errors(app)
    app.add_middleware(SameOrigin, hostnames=settings.hostnames.lower().replace(",", " ").split())
    return app


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[str]:
    """Gives the URL at which this machine reaches it."""
    async with connect(settings, subjects.GATEWAY) as links:
        backend = Backend(links.bus, links.files)
        async with (
            open_completions(links, backend) as completions,
            open_endpoint(backend) as mcp,
            _serving(settings, backend, make_app(settings, backend, completions, mcp)) as url,
        ):
            yield url


@asynccontextmanager
async def _serving(settings: Settings, backend: Backend, app: FastAPI) -> AsyncIterator[str]:
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        # A URL can hold a user's search.
        access_log=False,
        # Longer than clients and proxies keep an idle connection, or they race with its closing.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=1,
    )
    server = _Server(config)
    with _listen(settings) as listener:
        async with backend.bus.connected(), aclosing(Tasks()) as chores:
            chores.repeat(backend.files.sweep_parcels, SWEEP_SECONDS)
            chores.repeat(backend.listeners.announce, limits.LISTENING_SECONDS)
            serving = asyncio.create_task(server.serve([listener]))
            try:
                yield local_url(settings.host, listener.getsockname()[1])
            finally:
                backend.listeners.close()
                while not (server.started or serving.done()):  # noqa: ASYNC110
                    await asyncio.sleep(0)
                server.should_exit = True
                await serving


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """The process may run other services too, so signals are the command's business."""
        return nullcontext()


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        where = f"{settings.host}:{settings.port}"
        message = f"Cannot listen on {where} (ROUNDS_HOST, ROUNDS_PORT): {error.strerror}"
        raise SetupError(message) from error
    # Connections inherit this. Without it, a reply's body waits for its headers' acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

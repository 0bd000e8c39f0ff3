"""Puts tool-gateway together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from starlette.routing import Route
from starlette.types import ASGIApp

from rounds_contracts import subjects
from rounds_contracts.names import names_in
from rounds_gateway.access.guard import Guard, Keys
from rounds_gateway.access.rate import RateLimit
from rounds_gateway.backend import Backend
from rounds_gateway.chat.completions import Completions, open_completions
from rounds_gateway.errors import handle_errors
from rounds_gateway.mcp.server import PATH as MCP_PATH
from rounds_gateway.mcp.server import open_endpoint
from rounds_gateway.openapi import documented_app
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
    workspaces,
)
from rounds_gateway.server import SWEEP_SECONDS as SWEEP_SECONDS
from rounds_gateway.server import serving
from rounds_shared.connections import connect
from rounds_shared.settings import Settings


def make_app(
    settings: Settings,
    backend: Backend,
    completions: Completions,
    mcp: ASGIApp,
    keys: Keys | None = None,
) -> FastAPI:
    app = documented_app()
    app.state.backend, app.state.completions = backend, completions
    for routes in (
        chat,
        turns,
        agents,
        exports,
        library,
        checks,
        watches,
        workspaces,
        events,
        ao,
        page,
        probes,
    ):
        app.include_router(routes.router)
    app.router.routes.append(Route(MCP_PATH, mcp))
    handle_errors(app)
    app.add_middleware(Guard, keys=keys or Keys(settings))
    app.add_middleware(SameOrigin, hostnames=names_in(settings.hostnames.lower()))
    return app


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[str]:
    """Gives the URL at which this machine reaches it."""
    async with connect(settings, subjects.GATEWAY) as links:
        backend = Backend(links.bus, links.files, links.redis)
        keys = Keys(settings, RateLimit(links.redis, links.prefix, settings.rate_limit))
        async with (
            open_completions(links, backend) as completions,
            open_endpoint(backend) as mcp,
            serving(settings, backend, make_app(settings, backend, completions, mcp, keys)) as url,
        ):
            yield url

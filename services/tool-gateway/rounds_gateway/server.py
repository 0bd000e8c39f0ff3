"""Listens for HTTP, and on stopping lets the requests in hand finish."""

import asyncio
import ipaddress
import math
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, aclosing, asynccontextmanager, nullcontext

import uvicorn
from fastapi import FastAPI

from rounds_contracts import limits
from rounds_gateway.backend import Backend
from rounds_gateway.heads import LimitedHeads
from rounds_gateway.observing import Observed
from rounds_gateway.stopping import Stoppable
from rounds_shared.http import local_url
from rounds_shared.settings import Settings, SetupError
from rounds_shared.tasks import Tasks

SWEEP_SECONDS = 3600


@asynccontextmanager
async def serving(settings: Settings, backend: Backend, app: FastAPI) -> AsyncIterator[str]:
    # A wait that began before the stop may be held for its full time.
    grace = math.ceil(max(settings.drain_seconds, limits.HOLD_SECONDS)) + 1
    stoppable = Stoppable(app)
    config = uvicorn.Config(
        Observed(stoppable),
        lifespan="off",
        http=LimitedHeads,
        ws="none",
        log_config=None,
        # A URL can hold a user's search.
        access_log=False,
        # Longer than clients and proxies keep an idle connection, or they race with its closing.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=grace + 1,
    )
    server = _Server(config)
    with _listen(settings) as listener:
        async with backend.bus.connected(), aclosing(Tasks()) as chores:
            chores.repeat(backend.files.sweep_parcels, SWEEP_SECONDS)
            chores.repeat(backend.listeners.announce, limits.LISTENING_SECONDS)
            task = asyncio.create_task(server.serve([listener]))
            try:
                yield local_url(settings.host, listener.getsockname()[1])
            finally:
                backend.wind_down(settings.drain_seconds)
                stoppable.stop_within(grace)
                while not (server.started or task.done()):  # noqa: ASYNC110
                    await asyncio.sleep(0)
                server.should_exit = True
                await backend.bus.stop_listening()
                await task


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
    is_local = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    if not (is_local or settings.api_keys or settings.allow_keyless):
        listener.close()
        raise SetupError(
            f"At {settings.host}, anyone who reaches this machine could use Rounds. Set "
            "ROUNDS_API_KEYS, or ROUNDS_ALLOW_KEYLESS=true if something else guards it."
        )
    # Connections inherit this. Without it, a reply's body waits for its headers' acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

"""Runs services in this process until it is told to stop."""

import asyncio
import gc
import os
import resource
import signal
from collections.abc import Coroutine
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, suppress
from importlib import import_module
from typing import Any

import structlog
import uvloop
from pydantic import SecretStr

from rounds import screen
from rounds.stack import disk, programs, servers, state
from rounds_contracts import subjects
from rounds_shared import tracing
from rounds_shared.logs import configure_logs
from rounds_shared.settings import Settings

log = structlog.get_logger()

# In starting order. The gateway is last, so that it opens onto a whole stack.
PACKAGES = {
    subjects.NOTIFIER: "rounds_notifier",
    subjects.AO: "rounds_ao",
    subjects.RESEARCH: "rounds_research",
    subjects.INTERACTION: "rounds_interaction",
    subjects.GATEWAY: "rounds_gateway",
}
WATCH_SECONDS = 0.5
OPEN_FILES = 65_536


def running(settings: Settings, service: str) -> AbstractAsyncContextManager[Any]:
    module = import_module(f"{PACKAGES[service]}.service")
    context: AbstractAsyncContextManager[Any] = module.running(settings)
    return context


def serve(settings: Settings, service: str) -> None:
    async def one() -> None:
        async with running(settings, service) as url:
            gc.freeze()  # What start-up made lives for ever, so collections can skip it.
            _announce(settings, f"{service} is running" + (f" at {url}" if url else ""))
            await asyncio.Future()

    _until_stopped(settings, service, one())


def up(settings: Settings) -> None:
    if settings.provider != "extractive":
        settings.provider_key()  # Fail before anything is fetched or started.
    with state.claimed(settings.data) as lock, ExitStack() as stack:
        embedded = _embedded_servers(settings)
        for server in embedded.values():
            server.inherit = (lock,)
            stack.callback(server.stop)
            server.start()
        _until_stopped(settings, "rounds", _all(settings, embedded))


def _embedded_servers(settings: Settings) -> dict[str, servers.Server]:
    """By the setting that each stands in for."""
    kinds = {
        "nats_url": (programs.NATS, servers.nats, "nats"),
        "redis_url": (programs.REDIS, servers.redis, "redis"),
    }
    needed = {setting: kind for setting, kind in kinds.items() if not getattr(settings, setting)}
    found = programs.obtain([name for name, _, _ in needed.values()])
    return {
        setting: make(found[name], settings.data / folder)
        for setting, (name, make, folder) in needed.items()
    }


async def _all(settings: Settings, embedded: dict[str, servers.Server]) -> None:
    urls = {setting: SecretStr(server.url) for setting, server in embedded.items()}
    # No other replica could finish a request, so stopping does not wait long for one.
    alone = settings.model_copy(update={**urls, "drain_seconds": min(settings.drain_seconds, 1)})
    async with AsyncExitStack() as stack:
        for service in PACKAGES:
            probe_port = settings.probe_port if service == subjects.GATEWAY else None
            own = alone.model_copy(update={"probe_port": probe_port})
            url = await stack.enter_async_context(running(own, service))
        gc.freeze()
        ready = state.State(os.getpid(), url, state.fingerprints(settings), state.variables())
        state.write(settings.data, ready)
        _announce(settings, f"Rounds is running at {url}, with its data in {settings.data}")
        guard = disk.DiskGuard(embedded["redis_url"]) if "redis_url" in embedded else None
        while True:
            if guard:
                await guard.check()
            await asyncio.sleep(WATCH_SECONDS)
            for server in embedded.values():
                if not server.alive:
                    log.warning("restarting a server that died", server=server.program.path.name)
                    await asyncio.to_thread(server.start)


def _announce(settings: Settings, line: str) -> None:
    (log.info if settings.log_format == "json" else screen.note)(line)


def _until_stopped(settings: Settings, name: str, work: Coroutine[Any, Any, None]) -> None:
    async def main() -> None:
        task = asyncio.create_task(work)

        def stop() -> None:
            # A second signal must not cut short the handing over of turns.
            if not task.cancelling():
                task.cancel()

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, stop)
        with suppress(asyncio.CancelledError):
            await task

    configure_logs(settings)
    _allow_many_files()
    # Reading a long history makes many objects and no garbage, and collecting took a third of it.
    gc.set_threshold(10_000)
    with tracing.exporting(name):
        uvloop.run(main())


def _allow_many_files() -> None:
    """Each waiting client and each model call has a socket, and the usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))

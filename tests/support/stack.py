"""The services under test: in this process, or in their own, where signals can reach them."""

import asyncio
import os
import signal
import sys
from contextlib import AsyncExitStack, suppress

from rounds.stack.run import PACKAGES, running
from rounds_shared.settings import Settings
from tests.support.api import Api

GATEWAY, INTERACTION = "tool-gateway", "interaction-agent"
RESEARCH, NOTIFIER = "research-agent", "notifier"


def as_environment(settings):
    return {f"ROUNDS_{name.upper()}": str(value) for name, value in settings.items() if value}


class Stack:
    def __init__(self, session, settings):
        self.settings, self._session = settings, session
        self.files = settings["data"] / "files"
        self._started, self._processes = [], []

    async def start(self, *, without=(), **settings):
        """All the services, with settings that then hold for the rest of the test."""
        self.settings.update(settings)
        started = [await self.add(service) for service in PACKAGES if service not in without]
        return started[-1]

    async def add(self, service, **settings):
        """One more replica. For a gateway, gives its client."""
        exits = AsyncExitStack()
        made = Settings(**self.settings | settings)
        url = await exits.enter_async_context(running(made, service))
        self._started.append((service, exits))
        return Api(self._session, url) if url else None

    async def stop(self, *services):
        for service, exits in self._started[::-1]:
            if service in services or not services:
                self._started.remove((service, exits))
                await exits.aclose()

    async def stop_oldest(self, service):
        oldest = next(started for started in self._started if started[0] == service)
        self._started.remove(oldest)
        await oldest[1].aclose()

    async def restart(self, **settings):
        await self.stop()
        return await self.start(**settings)

    async def spawn(self, service):
        process = await asyncio.create_subprocess_exec(
            *[sys.executable, "-m", "rounds", "serve", service],
            env=os.environ | as_environment(self.settings),
            stderr=asyncio.subprocess.PIPE,
        )
        self._processes.append(process)
        assert b"is running" in (line := await process.stderr.readline()), line
        return process

    async def aclose(self):
        for process in self._processes:
            with suppress(ProcessLookupError):
                process.send_signal(signal.SIGCONT)
                process.terminate()
            sys.stderr.write((await process.communicate())[1].decode())
        await self.stop()

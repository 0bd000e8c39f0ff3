"""A private stack for the by-hand scripts: each service in its own process, all on loopback."""

import asyncio
import os
import re
import resource
import sys
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import aiohttp

from rounds.stack.run import PACKAGES
from rounds.stack.servers import free_port
from tests.conftest import SETTINGS
from tests.support.ao import ScriptedAo
from tests.support.api import Api, eventually
from tests.support.loopback import serving
from tests.support.model import ScriptedModel
from tests.support.pubmed import ScriptedPubMed
from tests.support.servers import local_servers
from tests.support.sources import ScriptedSources
from tests.support.stack import as_environment


@dataclass
class Apart:
    folder: Path
    model: ScriptedModel = field(default_factory=ScriptedModel)
    pubmed: ScriptedPubMed = field(default_factory=ScriptedPubMed)
    outside: ScriptedSources = field(default_factory=ScriptedSources)
    network: ScriptedAo = field(default_factory=ScriptedAo)
    processes: dict = field(default_factory=dict)
    api: Api = None

    def log(self, service):
        return self.folder / f"{service}.log"

    async def start(self, service, settings, cap):
        own = {name: value for name, value in os.environ.items() if not _is_setting(name)}
        with self.log(service).open("w") as log:
            self.processes[service] = await asyncio.create_subprocess_exec(
                *[sys.executable, "-m", "rounds", "serve", service],
                env=own | as_environment(settings),
                stderr=log,
                preexec_fn=cap and partial(resource.setrlimit, resource.RLIMIT_DATA, (cap, cap)),
            )

    async def is_ready(self):
        for service, process in self.processes.items():
            assert process.returncode is None, self.log(service).read_text()
        return all("is running" in self.log(service).read_text() for service in PACKAGES)

    async def stop(self):
        for process in self.processes.values():
            with suppress(ProcessLookupError):
                process.terminate()
        await asyncio.gather(*(process.wait() for process in self.processes.values()))


def _is_setting(name):
    return re.match(SETTINGS, name) or name.lower().endswith("_proxy")


@asynccontextmanager
async def running_apart(caps=None, **settings):
    """`caps` has the bytes that each service may allocate."""
    async with AsyncExitStack() as exits:
        stack = Apart(Path(exits.enter_context(tempfile.TemporaryDirectory())))
        for scripted in (stack.model, stack.pubmed, stack.outside, stack.network):
            scripted.url = await exits.enter_async_context(serving(scripted.handle))
        servers = exits.enter_context(local_servers(stack.folder))
        settings = {
            **{setting: server.url for setting, server in servers.items()},
            **stack.network.settings,
            **stack.outside.settings,
            "pubmed_url": stack.pubmed.url,
            "model": "openai:scripted",
            "model_url": stack.model.url,
            "data": stack.folder / "data",
            "port": free_port(),
            "drain_seconds": 0.2,
            "ao_tools": True,
            **settings,
        }
        exits.push_async_callback(stack.stop)
        for service in PACKAGES:
            await stack.start(service, settings, (caps or {}).get(service))
        await eventually(stack.is_ready, 120)
        session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(1800))
        stack.api = Api(
            await exits.enter_async_context(session), f"http://127.0.0.1:{settings['port']}"
        )
        yield stack

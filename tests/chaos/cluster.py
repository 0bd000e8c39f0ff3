"""Replicas of every service, each in its own process, over a NATS and a Redis of their own."""

import asyncio
import os
import re
import signal
import sys
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from rounds.stack import programs, servers
from tests.support.api import eventually
from tests.support.stack import GATEWAY

COPIES = 2
START_SECONDS = 180
STOP_SECONDS = 40
OUTSIDE = ("model", "pubmed", "europepmc", "ctgov", "openfda", "ao", "ao_mu", "ao_cu", "ao_gateway")
# The developer's own settings and keys, and coverage, which would slow each process severalfold.
NOT_INHERITED = re.compile("ROUNDS_|ANTHROPIC_|OPENAI_|OTEL_|AWS_|SEED_PHRASE|COVERAGE_")
UNEXPECTED = re.compile("level=(error|critical)|^Traceback")
# Replicas take turns, so that every history is sent on both providers' wires.
MODELS = ("openai:scripted", "anthropic:scripted")


class Replica:
    def __init__(self, service, name, folder, environment):
        self.service, self.name, self.environment = service, name, environment
        self.log = folder / f"{name}.log"
        self.process, self.url, self.lives = None, None, 0
        self.ready = self.paused = False

    @property
    def life(self):
        """Names this process. It is sent as the model's key, so the model knows who calls."""
        return f"{self.name}.{self.lives}"

    @property
    def up(self):
        return self.ready and not self.paused and self.process.returncode is None

    async def start(self):
        self.lives += 1
        with self.log.open("ab") as log:
            before = log.tell()
            self.process = await asyncio.create_subprocess_exec(
                *[sys.executable, "-m", "rounds", "serve", self.service],
                env=self.environment | {"ROUNDS_MODEL_KEY": self.life},
                cwd=self.log.parent,
                stdout=log,
                stderr=log,
            )

        async def announced():
            said = self.log.read_bytes()[before:].decode(errors="replace")
            if self.process.returncode is not None:
                raise ChildProcessError(f"{self.name} ended as it started: {said[-2000:]}")
            return re.search(r"is running(?: at (http://[\d.:]+))?", said)

        self.url = (await eventually(announced, START_SECONDS))[1]
        self.ready = True

    def errors(self):
        """The lines of its log that tell of something that it did not expect."""
        lines = self.log.read_text(errors="replace").splitlines()
        return [f"{self.name}: {line}" for line in lines if UNEXPECTED.search(line)]

    def send(self, number):
        self.paused = number == signal.SIGSTOP
        self.ready = self.ready and number in (signal.SIGSTOP, signal.SIGCONT)
        if self.process:
            with suppress(ProcessLookupError):
                self.process.send_signal(number)

    async def kill(self):
        self.send(signal.SIGKILL)
        if self.process:
            await self.process.wait()


class Cluster:
    def __init__(self, folder, replicas, stores):
        self.folder, self.replicas, self.stores = folder, replicas, stores

    def of(self, service):
        return [replica for replica in self.replicas if replica.service == service]

    def gateways(self):
        """As a load balancer would list them: it learns of a death, but not of a pause."""
        return [replica.url for replica in self.of(GATEWAY) if replica.ready]

    def redis(self):
        """With no retries, whose pauses would be taken for the product's."""
        url, never = self.stores["redis"].url, Retry(NoBackoff(), 0)
        return Redis.from_url(url, decode_responses=True, socket_timeout=60, retry=never)


@asynccontextmanager
async def running(folder, outside_url, settings, services, source):
    """`source` lists folders to import the product from, ahead of the installed one."""
    found = programs.obtain([programs.NATS, programs.REDIS])
    stores = {
        "nats": servers.nats(found[programs.NATS], folder / "nats"),
        "redis": servers.redis(found[programs.REDIS], folder / "redis"),
    }
    common = {
        **{f"{name}_url": outside_url for name in OUTSIDE},
        **{f"{name}_url": server.url for name, server in stores.items()},
        "files_url": (folder / "files").as_uri(),
        "sources": "library,pubmed",
        "pubmed_key": "for-the-higher-rate",
        "port": 0,
        "rate_limit": 0,
    }
    inherited = {name: v for name, v in os.environ.items() if not NOT_INHERITED.match(name)}
    inherited["PYTHONPATH"] = os.pathsep.join(map(str, source))

    def replica(service, copy):
        name = f"{service}-{copy}"
        own = common | {"model": MODELS[copy % 2], "data": folder / name} | settings
        environment = inherited | {f"ROUNDS_{k.upper()}": str(v) for k, v in own.items()}
        return Replica(service, name, folder, environment)

    replicas = [replica(service, copy) for service in services for copy in range(COPIES)]
    async with AsyncExitStack() as stack:
        for server in stores.values():
            stack.callback(server.stop)
            server.start()
        async with asyncio.TaskGroup() as group:
            for made in replicas:
                stack.push_async_callback(made.kill)
                group.create_task(made.start())
        yield Cluster(folder, replicas, stores)

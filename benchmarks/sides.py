"""Rounds and its peers, each on fresh servers, seeded and ready to be measured."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import aiohttp
import psutil
import uvloop
from redis import Redis
from workload import AGENT, COORDINATOR, MESSAGES_PER_TURN, QUESTION, TEXT, converse, prior_messages

from rounds.stack import programs, servers
from rounds.stack.run import PACKAGES

HERE = Path(__file__).parent
SETTINGS = ("ROUNDS_", "OPENAI_", "OTEL_", "LANGCHAIN_", "LANGSMITH_")
_DIRECT = build_opener(ProxyHandler({}))


@dataclass(frozen=True)
class Load:
    model_url: str
    folder: Path
    history: int
    conversations: int
    # Like the peers, send the whole history.
    context_tokens: int = 10**7


@dataclass(frozen=True)
class Side:
    processes: dict[str, psutil.Process]
    """Every one that works for it."""
    run: Callable[[int, bool], list[float]]
    """That many turns in each conversation, at once or not. Rounds gives each turn's seconds."""
    url: str = ""
    redis_url: str = ""

    def cpu_seconds(self) -> dict[str, float]:
        return {name: sum(p.cpu_times()[:2]) for name, p in self.processes.items()}

    def megabytes(self) -> dict[str, float]:
        return {name: p.memory_info().rss / 2**20 for name, p in self.processes.items()}


@contextmanager
def model(delay: float = 0) -> Iterator[str]:
    with started(sys.executable, HERE / "instant_model.py", delay) as process:
        yield process.stdout.readline().strip()


@contextmanager
def started(*command: object, **settings: object) -> Iterator[subprocess.Popen[str]]:
    """Its output, with its errors, can be read line by line."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(SETTINGS)}
    environment |= {f"ROUNDS_{name.upper()}": str(value) for name, value in settings.items()}
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(list(map(str, command)), env=environment, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


def server(stack: ExitStack, name: str, folder: Path) -> servers.Server:
    make = servers.nats if name == programs.NATS else servers.redis
    server = make(programs.obtain([name])[name], folder / name)
    stack.callback(server.stop)
    server.start()
    return server


@contextmanager
def peer(python: str, name: str, load: Load) -> Iterator[Side]:
    with ExitStack() as stack:
        redis = server(stack, programs.REDIS, load.folder)
        arguments = (name, load.model_url, redis.url, load.folder, load.history, load.conversations)
        process = stack.enter_context(started(python, HERE / "peer.py", *arguments))

        def run(turns: int, at_once: bool) -> list[float]:
            print(turns, int(at_once), file=process.stdin, flush=True)
            assert (line := process.stdout.readline()) == "done\n", line
            return []

        assert (line := process.stdout.readline()) == "ready\n", line
        working = {name: process, "redis": redis.process} if name == "sdk" else {name: process}
        yield Side(_watched(working), run)
        said = process.communicate()[0]
        assert process.returncode == 0, said


@contextmanager
def rounds(load: Load, *, apart: bool = True) -> Iterator[Side]:
    """The services as `rounds up` runs them, or `apart`, each in a process of its own."""
    with ExitStack() as stack:
        nats, redis = (server(stack, n, load.folder) for n in (programs.NATS, programs.REDIS))
        settings = {
            "nats_url": nats.url,
            "redis_url": redis.url,
            "data": load.folder,
            "port": (port := servers.free_port()),
            "model": "openai:instant",
            "model_url": load.model_url,
            "context_tokens": load.context_tokens,
        }
        program = partial(started, sys.executable, "-m", "rounds", **settings)
        commands = [("serve", name) for name in PACKAGES] if apart else [("up",)]
        services = {c[-1]: stack.enter_context(program(*c)) for c in commands}
        for service in services.values():
            assert "is running" in (line := service.stdout.readline()), line
        url = f"http://127.0.0.1:{port}"
        warm_up, *workspaces = (f"w{number}" for number in range(load.conversations + 1))
        for workspace in (warm_up, *workspaces):
            request(url, f"{workspace}/agents", {"name": AGENT})
            seed(redis.url, workspace, load.history)
        request(url, f"{warm_up}/message", {"message": QUESTION})
        versions: Counter[str] = Counter()

        def run(turns: int, at_once: bool) -> list[float]:
            return uvloop.run(_converse(url, workspaces, turns, at_once, versions))

        working = {**services, "nats": nats.process, "redis": redis.process}
        yield Side(_watched(working), run, url, redis.url)
        for workspace, turns in versions.items():
            for agent in ("", f"/agents/{AGENT}"):
                total = request(url, f"{workspace}{agent}/messages?limit=1")["total"]
                assert total >= load.history + turns * MESSAGES_PER_TURN, total


async def _converse(
    url: str, workspaces: list[str], turns: int, at_once: bool, versions: Counter[str]
) -> list[float]:
    seconds = []

    async def turn(workspace: str) -> None:
        began, path = time.perf_counter(), f"/agents/interaction/{workspace}/message"
        async with session.post(path, json={"message": QUESTION}) as response:
            done = await response.json()
        seconds.append(time.perf_counter() - began)
        versions[workspace] += 1
        assert done.get("message") == TEXT.strip(), done
        assert done["files"][0]["version"] == versions[workspace], done

    async with aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0)) as session:
        await converse(turn, workspaces, turns, at_once)
    return seconds


def _watched(processes: dict[str, Any]) -> dict[str, psutil.Process]:
    return {name: psutil.Process(process.pid) for name, process in processes.items()}


def seed(redis_url: str, workspace: str, history: int) -> None:
    entries = [json.dumps(message) for message in prior_messages(history)]
    with Redis.from_url(redis_url) as redis:
        for prefix, agent in (("ia", COORDINATOR), ("ra", AGENT)):
            redis.rpush(f"{prefix}:agent:{workspace}/{agent}:journal", *entries)


def request(url: str, path: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    asked = Request(f"{url}/agents/interaction/{path}", data, {"Content-Type": "application/json"})
    with _DIRECT.open(asked) as response:
        return json.load(response)

"""Rounds and its peer, each on fresh servers, seeded and ready to be measured."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from redis import Redis
from workload import AGENT, COORDINATOR, MESSAGES_PER_TURN, QUESTION, TEXT, prior_messages

from rounds.stack import programs, servers
from rounds.stack.run import PACKAGES

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Load:
    model_url: str
    folder: Path
    history: int
    conversations: int


@dataclass(frozen=True)
class Side:
    pids: list[int]
    """Every process that works for it."""
    sweep: Callable[[], None]
    """One turn in each conversation, one after the other."""


@contextmanager
def started(*command: object, **settings: object) -> Iterator[subprocess.Popen[str]]:
    """Its output, with its errors, can be read line by line."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("ROUNDS_", "OPENAI_"))}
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
def peer(python: str, load: Load) -> Iterator[Side]:
    with ExitStack() as stack:
        redis = server(stack, programs.REDIS, load.folder)
        arguments = (load.model_url, redis.url, load.folder, load.history, load.conversations)
        process = stack.enter_context(started(python, HERE / "peer.py", *arguments))

        def sweep() -> None:
            print(file=process.stdin, flush=True)
            assert (line := process.stdout.readline()) == "done\n", line

        assert (line := process.stdout.readline()) == "ready\n", line
        yield Side([process.pid, redis.process.pid], sweep)
        said = process.communicate()[0]
        assert process.returncode == 0, said


@contextmanager
def rounds(load: Load, *, apart: bool) -> Iterator[Side]:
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
            # Like the peer, send the whole history.
            "context_tokens": 10**7,
        }
        program = partial(started, sys.executable, "-m", "rounds", **settings)
        commands = [("serve", name) for name in PACKAGES] if apart else [("up",)]
        services = [stack.enter_context(program(*command)) for command in commands]
        for service in services:
            assert "is running" in (line := service.stdout.readline()), line
        request = partial(_request, port)
        warm_up, *workspaces = (f"w{number}" for number in range(load.conversations + 1))
        for workspace in (warm_up, *workspaces):
            request(f"{workspace}/agents", {"name": AGENT})
            _seed(redis.url, workspace, load.history)
        request(f"{warm_up}/message", {"message": QUESTION})
        sweeps = 0

        def sweep() -> None:
            nonlocal sweeps
            sweeps += 1
            for workspace in workspaces:
                turn = request(f"{workspace}/message", {"message": QUESTION})
                assert (turn["message"], turn["files"][0]["version"]) == (TEXT.strip(), sweeps), (
                    turn
                )

        yield Side([p.pid for p in (*services, nats.process, redis.process)], sweep)
        for path in (f"{w}{agent}" for w in workspaces for agent in ("", f"/agents/{AGENT}")):
            total = request(f"{path}/messages?limit=1")["total"]
            assert total == load.history + sweeps * MESSAGES_PER_TURN, total


def _seed(redis_url: str, workspace: str, history: int) -> None:
    entries = [json.dumps(message) for message in prior_messages(history)]
    with Redis.from_url(redis_url) as redis:
        for prefix, agent in (("ia", COORDINATOR), ("ra", AGENT)):
            redis.rpush(f"{prefix}:agent:{workspace}/{agent}:journal", *entries)


def _request(port: int, path: str, body: object = None) -> Any:
    connection = HTTPConnection("127.0.0.1", port)
    method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
    headers = {"Content-Type": "application/json"}
    connection.request(method, f"/agents/interaction/{path}", text, headers)
    with connection.getresponse() as response:
        return json.load(response)

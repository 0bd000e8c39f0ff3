"""The command, with the NATS and Redis that it starts itself."""

import asyncio
import json
import signal
import socket
from pathlib import Path

import psutil
import pytest

from rounds.stack import programs, state
from rounds_shared.settings import SetupError
from tests.support.api import eventually
from tests.support.model import Gate, say
from tests.support.public_data import ROOT

EXAMPLE = ROOT / "examples/duchenne-treatments.md"


def processes(rounds):
    stack = psutil.Process(json.loads((rounds.data / "stack.json").read_text())["pid"])
    return [stack, *stack.children(recursive=True)]


async def all_ended(started):
    def ended(process):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE

    return all(map(ended, started))


async def test_the_readmes_command_and_a_follow_up_after_down(rounds):
    first = await rounds(
        "ask", "--file", EXAMPLE, "Research Duchenne muscular dystrophy treatments"
    )
    assert "Started Rounds in the background" in first.err
    assert "duchenne_muscular_dystrophy: Searching for" in first.err
    assert "Sources:\n  [DOC:" in first.out
    report = Path(first.out.partition("Saved: ")[2].strip())
    assert "Glucocorticoid treatment" in report.read_text()

    started = processes(rounds)
    listening = [c.laddr.ip for p in started for c in p.net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"] * 3
    assert (rounds.data / "redis/server.conf").stat().st_mode & 0o077 == 0
    assert (await rounds("down")).out == "Rounds has stopped.\n"
    await eventually(lambda: all_ended(started))

    second = await rounds("ask", "What", "about", "side", "effects?")
    assert "Creating" not in second.err
    assert "weight gain" in second.out
    assert report.read_text().partition("<!--")[0].count("\n## ") == 2
    changed = await rounds("add", EXAMPLE, environment={"ROUNDS_TURN_TOKENS": "9"})
    assert "0 added, 1 duplicates" in changed.out
    assert "started with another ROUNDS_TURN_TOKENS" in changed.err
    private = await rounds("ask", "Private", environment={"ROUNDS_SOURCES": "library"}, code=1)
    assert "started with another ROUNDS_SOURCES" in private.err


async def test_a_turn_outlives_the_killing_of_each_server_and_of_the_whole_stack(rounds, model):
    rounds.settings |= {"model": "openai:scripted", "model_url": model.url, "lease_seconds": 1}
    model.script("interaction", say("Survived", gate=(gate := Gate())))
    asking = asyncio.create_task(rounds("ask", "First"))
    await gate.reached.wait()
    for server in processes(rounds)[0].children():
        server.kill()
    model.otherwise["interaction"] = say("Survived")
    gate.open()
    assert (await asking).out == "Survived\n"

    model.script("interaction", say("Never sent", gate=(gate := Gate())))
    asker = await rounds.start("ask", "Second")
    await gate.reached.wait()
    started = processes(rounds)
    started[0].kill()
    asker.kill()
    await asker.communicate()
    await eventually(lambda: all_ended(started))
    await rounds("ask", "Third")
    said = [message["content"] for message in model.requests["interaction"][-1]["messages"][1:]]
    assert said == ["First", "Survived", "Second", "Survived", "Third"]


async def test_commands_at_the_same_moment_share_one_stack(rounds):
    results = await asyncio.gather(*(rounds("add", EXAMPLE) for _ in range(2)))
    assert sorted("1 added" in result.out for result in results) == [False, True]


async def test_up_runs_once_for_a_data_folder_and_stops_on_ctrl_c(rounds):
    up = await rounds.start("up")
    assert b"Rounds is running at" in await up.stderr.readline()
    assert "already running" in (await rounds("up", code=1)).err
    up.send_signal(signal.SIGINT)
    assert (await up.communicate(), up.returncode) == ((b"", b""), 0)
    assert not state.is_locked(rounds.data)


async def test_what_stops_it_starting_is_said_in_one_line(rounds, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = {"ROUNDS_PORT": str(taken.getsockname()[1])}
        cases = [
            (["ask", "x"], port, "Cannot listen on 127.0.0.1"),
            (["ask", "x"], {"ROUNDS_MODEL": "anthropic:any"}, "needs a key"),
            (["ask", " "], {}, "question: must not be blank"),
            (["ask", "-w", "a/b", "x"], {}, "workspace"),
            (["add", tmp_path / "missing.ris"], {}, "missing.ris: No such file"),
            (["add", tmp_path], {}, "is a folder"),
            (["serve", "notifier"], {}, "Set ROUNDS_NATS_URL"),
        ]
        for arguments, environment, cause in cases:
            [line] = (await rounds(*arguments, code=1, environment=environment)).err.splitlines()
            assert cause in line
    assert not state.is_locked(rounds.data)


def install(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
    (folder / name).chmod(0o755)


@pytest.fixture
def bare_path(tmp_path, monkeypatch):
    """A machine whose only Redis is too old."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(programs, "user_cache_path", lambda name: tmp_path / "cache")
    install(tmp_path, "redis-server", "echo Redis server v=6.2.1")
    return tmp_path


def test_a_missing_server_is_unpacked_from_a_debian_package(bare_path):
    install(bare_path, "new", "echo Redis server v=7.0.15")
    install(bare_path, "apt-get", 'touch "${3#*=}/archives/redis-tools.deb"')
    install(
        bare_path, "dpkg", f'mkdir -p "$3/usr/bin"; cp {bare_path}/new "$3/usr/bin/redis-check-rdb"'
    )
    path = programs.obtain([programs.REDIS])[programs.REDIS].path
    assert path.is_relative_to(bare_path / "cache")
    (bare_path / "apt-get").unlink()
    assert programs.obtain([programs.REDIS])[programs.REDIS].path == path


def test_a_server_that_cannot_be_got_is_named(bare_path):
    with pytest.raises(SetupError, match=r"needs redis-server 7\.0 or later\. Neither"):
        programs.obtain([programs.REDIS])
    install(bare_path, "brew", 'echo "no formula $2" >&2; exit 1')
    with pytest.raises(SetupError, match="failed: no formula redis"):
        programs.obtain([programs.REDIS])

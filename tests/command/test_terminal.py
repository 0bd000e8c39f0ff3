"""Chatting, looking around and diagnosing, against a running gateway."""

import asyncio
import json
import os
import pty
import re
import signal
import sys
from functools import partial

import pytest
from aiohttp import web

from tests.support.model import Gate, say, tool, use
from tests.support.stack import as_environment


@pytest.fixture
async def api(stack, rounds):
    api = await stack.start()
    rounds.settings["url"] = api.url
    await api.create("dmd")
    return api


async def test_a_chat_on_a_terminal(api, rounds, model):
    ours, theirs = pty.openpty()
    environment = os.environ | as_environment(rounds.settings) | {"TERM": "xterm"}
    chat = await asyncio.create_subprocess_exec(
        *[sys.executable, "-m", "rounds", "chat"],
        env=environment,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    screen = asyncio.StreamReader()
    reading = partial(asyncio.StreamReaderProtocol, screen)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        reading, os.fdopen(ours, "rb")
    )

    async def type_at_prompt(keys):
        await screen.readuntil(b"\x1b[?2004h")  # The line editor has taken the terminal.
        os.write(ours, keys)

    asks = tool("send_message", message="Which age?", is_question=True)
    model.script("interaction", use(asks), say("**Bold** <b>"), say("", gate=(gate := Gate())))
    await type_at_prompt(b"Gx\x7fo\r")
    await screen.readuntil(b"Which age?")
    await type_at_prompt(b"Boys\r")
    assert b"**" not in await screen.readuntil(b"<b>")
    await type_at_prompt(b"Slow\r")
    await gate.reached.wait()
    chat.send_signal(signal.SIGINT)
    await gate.dropped.wait()
    await type_at_prompt(b"\x04")

    assert await chat.wait() == 0
    transport.close()
    assert await api.said("user") == ["Go", "Boys", "Slow"]
    assert "This answers your question" in model.last_seen("interaction")


async def test_agents_files_and_reports_for_people_and_scripts(api, rounds, model):
    model.script(
        "dmd", use(*(tool("write_file", path="a.md", content=t) for t in ("# One", "# Two")))
    )
    await api.ask("Go", "dmd")
    agents, files, shown, asked = await asyncio.gather(
        rounds("agents"),
        rounds("files", "DMD", "--json"),
        rounds("show", "dmd", "a.md", "--version", 1),
        rounds("ask", "--json", "Hello"),
    )
    assert agents.out == "dmd\tidle\t20 tokens\tAbout dmd\n"
    assert json.loads(files.out)["files"][0]["version"] == 2
    assert (shown.out, json.loads(asked.out)["message"]) == ("# One\n", "Hello")


async def test_the_doctor_names_what_fails_and_how_to_mend_it(api, rounds, model, pubmed):
    rounds.settings |= {"model": "openai:scripted", "model_url": model.url}
    model.script("summary", say("Wrong key", status=401))
    pubmed.upcoming.append(web.Response(status=403))
    services, the_model, library, source = (await rounds("doctor", code=1)).out.splitlines()
    assert (services[:2], library[:2]) == ("ok", "ok")
    assert "Wrong key. Check ROUNDS_MODEL" in the_model
    assert "leave pubmed out of ROUNDS_SOURCES" in source


@pytest.mark.skipif(sys.platform != "linux", reason="systemd")
async def test_autostart_writes_a_private_unit_and_removes_it(rounds, tmp_path):
    (tmp_path / "systemctl").write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\n')
    (tmp_path / "systemctl").chmod(0o755)
    environment = {
        "PATH": str(tmp_path),
        "XDG_CONFIG_HOME": str(tmp_path),
        "ROUNDS_MODEL_KEY": 'a"%\n',
        "AWS_ACCESS_KEY_ID": "for-files",
        "OTEL_SERVICE_NAME": "for-traces",
        "GITHUB_TOKEN": "for-another-program",
    }
    await rounds("autostart", environment=environment)
    unit = tmp_path / "systemd/user/rounds.service"
    assert 'Environment="ROUNDS_MODEL_KEY=a\\"%%\\n"' in unit.read_text().splitlines()
    assert re.findall(r"=for-([\w-]+)", unit.read_text()) == ["files", "traces"]
    assert unit.stat().st_mode & 0o077 == 0

    await rounds("autostart", "--remove", environment=environment)
    assert not unit.exists()
    assert (tmp_path / "calls").read_text().split()[1::4] == ["enable", "disable"]

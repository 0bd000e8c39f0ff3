"""What `rounds ask` and `rounds add` show, against a running gateway."""

import json
import shlex
import signal
from contextlib import aclosing

import pytest

from rounds.client import Client
from tests.support.keys import KEYS, LAB, WARD
from tests.support.model import Gate, delegate, say, tool, use
from tests.support.stack import GATEWAY


@pytest.fixture
async def api(stack, rounds):
    api = await stack.start(delegate_timeout=1)
    rounds.settings["url"] = api.url
    await api.create("dmd")
    return api


async def test_a_message_shows_while_the_turn_runs_and_ctrl_c_cancels_it(api, rounds, model):
    message = tool("send_message", message="Early \x1b[2J[bold]news")
    model.script("interaction", use(message), say("Never sent", gate=(gate := Gate())))
    asker = await rounds.start("ask", "Go")
    assert await asker.stdout.readline() == b"interaction: Early [2J[bold]news\n"
    await gate.reached.wait()
    asker.send_signal(signal.SIGINT)

    assert b"Cancelled." in (await asker.communicate())[1]
    await gate.dropped.wait()


async def test_a_question_comes_with_the_command_that_answers_it(api, rounds, model):
    model.script("interaction", use(delegate("dmd")), say("It has a question."))
    model.script("dmd", use(tool("send_message", message="Which age?", is_question=True)))
    out = (await rounds("ask", "Go")).out
    assert "dmd asks: Which age?" in out

    model.script("dmd", use(tool("write_file", path="a b.md", content="x")), say("Thanks"))
    answered = await rounds(*shlex.split(out.partition("To answer: rounds ")[2]))
    assert answered.out == f"Thanks\n\nSaved: {api.base}/agents/dmd/files/a%20b.md\n"


async def test_it_waits_for_a_delegate_that_outlasts_the_turn(api, rounds, model):
    model.script("interaction", use(delegate("dmd")), say("Soon"))
    model.script("dmd", say("Late answer", gate=(gate := Gate())))
    asker = await rounds.start("ask", "Go")
    assert await asker.stdout.readline() == b"Soon\n"
    gate.open()
    assert (await asker.communicate())[0] == b"Late answer\n"


async def test_a_failed_turn_fails_the_command(api, rounds, model):
    model.script("interaction", say("Wrong key", status=401))
    failed = await rounds("ask", "Go", code=1)
    assert (failed.out, failed.err) == ("", "Error: The model failed: HTTP 401: Wrong key.\n")


async def test_a_bad_file_holds_up_the_question_but_not_the_other_files(api, rounds, tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF")
    (tmp_path / "b.jsonl").write_text('{"title": "Good"}\n{}')
    result = await rounds("ask", "-f", tmp_path / "a.pdf", "-f", tmp_path / "b.jsonl", "Go", code=1)

    assert "a.pdf is a PDF" in result.err
    assert "1 added, 0 duplicates, 1 skipped\n  Skipped line 2: it has no title" in result.err
    assert await api.history() == []


async def test_any_gateway_is_reached_with_its_url_and_a_key(api, stack, rounds):
    url = (await stack.add(GATEWAY, api_keys=KEYS)).url
    asked = await rounds("ask", "-w", "ward", "--json", "Hi", "--url", url, f"--key={WARD}")
    assert json.loads(asked.out)["message"] == "Hi"
    await rounds("--url", url, "agents", "-w", "ward", environment={"ROUNDS_KEY": WARD})

    for command in (["ask", "Hi"], ["status"]):
        keyless = await rounds(*command, "--url", url, code=1)
        assert keyless.err == "Error: This gateway needs a key. Set ROUNDS_KEY, or pass --key.\n"
    foreign = await rounds("ask", "Hi", "--url", url, "--key", LAB, code=1)
    assert "not for workspace 'default', but for: lab" in foreign.err


async def test_it_outlasts_a_gateway_that_restarts_and_misses_no_message(api, stack, rounds, model):
    first, second = (tool("send_message", message=text) for text in ("One", "Two"))
    model.script("interaction", use(first), use(second, gate=(gate := Gate())), say("Three"))
    asker = await rounds.start("ask", "Go")
    assert await asker.stdout.readline() == b"interaction: One\n"
    await stack.stop(GATEWAY)
    gate.open()
    await stack.add(GATEWAY, port=api.url.rpartition(":")[2])
    assert (await asker.communicate())[0] == b"interaction: Two\nThree\n"


async def test_a_warm_ask_loads_no_heavy_package(api, rounds):
    asked = await rounds("ask", "Go", environment={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in asked.err.splitlines()}
    assert "rounds.line" in loaded
    assert not loaded & {"pydantic", "aiohttp", "rich", "typer"}


async def test_a_program_asks_through_the_commands_client(api):
    async with aclosing(Client(api.url, "default")) as client:
        assert (await client.send("t", "Hello", None)).id == "t"
        await client.finished("interaction", "t")
        await client.cancel("t")
        assert (await client.finished("interaction", "t")).message == "Hello"

"""`rounds ao`, against a running gateway."""

import asyncio
import json
import shlex

import pytest
from structlog.testing import capture_logs
from typer.testing import CliRunner

from rounds.main import app
from tests.support.ao import PROCESS, tags
from tests.support.keys import KEYS, WARD
from tests.support.model import say, tool, use
from tests.support.stack import GATEWAY, as_environment

HYPHENATED = "-w" + PROCESS[2:]


@pytest.fixture
async def api(stack, rounds):
    api = await stack.start(ao_mode="legacy", ao_tools=True)
    rounds.settings["url"] = api.url
    return api


@pytest.fixture
def run(rounds):
    """The command in this process, which spares a second of imports each time."""

    async def invoke(*arguments, code=0):
        environment = as_environment(rounds.settings)
        with capture_logs():  # The services' logs would join its output.
            result = await asyncio.to_thread(
                CliRunner().invoke, app, [*map(str, arguments)], env=environment
            )
        assert result.exit_code == code, result.output
        return result

    return invoke


async def test_a_teams_key_serves_in_its_own_workspace(api, stack, rounds, run):
    rounds.settings |= {"url": (await stack.add(GATEWAY, api_keys=KEYS)).url, "key": WARD}
    for command in (["ao", "address"], ["ao", "read", HYPHENATED, "Action=Ping"], ["doctor"]):
        assert "but for: ward" in (await run(*command, code=1)).output
        await run(*command, "--workspace", "ward")


async def test_each_command_reaches_the_network(api, run, network, tmp_path):
    async def ao(*arguments, code=0):
        return json.loads((await run("ao", *arguments, code=code)).stdout)

    (lua := tmp_path / "a.lua").write_bytes("\ufeffreturn 'é'\r\n".encode())
    address = (await run("ao", "address")).stdout.strip()
    assert (await ao("spawn"))["processId"] == network.ran[0].id
    await ao("eval", HYPHENATED, "--file", lua)
    for _ in range(2):
        sent = await ao("send", HYPHENATED, "Action=Ping", "Q=a=b", "--data", "hi", "--id", "once")
    _, code, message = network.ran
    assert (code.data.decode(), code.target, code.owner) == ("return 'é'\r\n", HYPHENATED, address)
    assert (message.tags[:2], message.data) == ([("Action", "Ping"), ("Q", "a=b")], b"hi")
    assert (await ao("result", HYPHENATED, sent["messageId"]))["result"] == "pong"
    assert (await ao("query", PROCESS))["query"] == {"processId": PROCESS, "first": 10}
    network.result = {"Error": "boom"}
    assert (await ao("read", PROCESS, "Action=Info", code=1))["error"] == "boom"


async def test_an_approval_comes_with_the_commands_that_decide_it(api, run, model, network):
    write = tool("sendAOMessage", processId=PROCESS, tags=tags(Action="Ping"))
    model.script("interaction", use(write, tool("spawnProcess")), say("Asked."))
    asked = (await run("ask", "-w", "lab", "Go")).stdout
    listed = (await run("ao", "approvals", "-w", "lab")).stdout
    send, spawn = listed.split("\n\n")
    assert (send in asked, spawn in asked, '"Action" = "Ping"' in send) == (True, True, True)

    approved = await run(*shlex.split(send.splitlines()[-2].partition(": rounds")[2]))
    await run(*shlex.split(spawn.splitlines()[-1].partition(": rounds")[2]))
    assert [item.id for item in network.ran] == [json.loads(approved.stdout)["messageId"]]


async def test_bad_input_is_refused_before_anything_starts(rounds, run, tmp_path):
    (binary := tmp_path / "a.pdf").write_bytes(b"\xff\xfe\xfd")
    for arguments, error in [
        (["short", "A=1"], "processId"),
        ([PROCESS, "A=1", "--dta=secret"], "--dta=secret is not a tag"),
        ([PROCESS, "A=1", "--file", binary], "a.pdf is not UTF-8"),
        ([PROCESS, "A=1", "--file", binary, "--data", "x"], "not both"),
    ]:
        err = (await run("ao", "send", *arguments, code=1)).stderr
        assert (err.startswith("Error: "), error in err) == (True, True)
    assert not rounds.data.exists()


async def test_help_loads_no_service_code(rounds):
    imports = (await rounds("ao", "--help", environment={"PYTHONPROFILEIMPORTTIME": "1"})).err
    assert "rounds.ao" in imports
    assert not any(name in imports for name in ("rounds_", "aiohttp", "cryptography"))

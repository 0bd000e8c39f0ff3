"""`rounds ao`, against a running gateway."""

import json
import shlex

import pytest

from tests.support.ao import PROCESS, tags
from tests.support.model import say, tool, use

HYPHENATED = "-w" + PROCESS[2:]


@pytest.fixture
async def api(stack, rounds):
    api = await stack.start(ao_mode="legacy", ao_tools=True)
    rounds.settings["url"] = api.url
    return api


async def test_each_command_reaches_the_network(api, rounds, network, tmp_path):
    async def ao(*arguments, code=0):
        return json.loads((await rounds("ao", *arguments, code=code)).out)

    (lua := tmp_path / "a.lua").write_bytes("\ufeffreturn 'é'\r\n".encode())
    address = (await rounds("ao", "address")).out.strip()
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


async def test_an_approval_comes_with_the_commands_that_decide_it(api, rounds, model, network):
    write = tool("sendAOMessage", processId=PROCESS, tags=tags(Action="Ping"))
    model.script("interaction", use(write, tool("spawnProcess")), say("Asked."))
    asked = (await rounds("ask", "-w", "lab", "Go")).out
    listed = (await rounds("ao", "approvals", "-w", "lab")).out
    send, spawn = listed.split("\n\n")
    assert (send in asked, spawn in asked, '"Action" = "Ping"' in send) == (True, True, True)

    approved = await rounds(*shlex.split(send.splitlines()[-2].partition(": rounds")[2]))
    await rounds(*shlex.split(spawn.splitlines()[-1].partition(": rounds")[2]))
    assert [item.id for item in network.ran] == [json.loads(approved.out)["messageId"]]


async def test_bad_input_is_refused_before_anything_starts(rounds, tmp_path):
    (binary := tmp_path / "a.pdf").write_bytes(b"\xff\xfe\xfd")
    for arguments, error in [
        (["short", "A=1"], "processId"),
        ([PROCESS, "A=1", "--dta=secret"], "--dta=secret is not a tag"),
        ([PROCESS, "A=1", "--file", binary], "a.pdf is not UTF-8"),
        ([PROCESS, "A=1", "--file", binary, "--data", "x"], "not both"),
    ]:
        err = (await rounds("ao", "send", *arguments, code=1)).err
        assert (err.startswith("Error: "), error in err) == (True, True)
    assert not rounds.data.exists()


async def test_help_loads_no_service_code(rounds):
    imports = (await rounds("ao", "--help", environment={"PYTHONPROFILEIMPORTTIME": "1"})).err
    assert "rounds.ao" in imports
    assert not any(name in imports for name in ("rounds_", "aiohttp", "cryptography"))

"""The tools as the official MCP client sees them, and what they put on each network's wire."""

import base64
import json

import pytest

from tests.support.ao import NODE, PROCESS, answer, read_item, tags
from tests.support.public_data import DATA, needs_data

PING = {"processId": PROCESS, "tags": tags(Action="Ping")}
PROTOCOL = {"Data-Protocol", "Type", "Variant"}


async def test_the_tools_say_what_they_do(mcp):
    async with mcp() as call:
        tools = {tool.name: tool for tool in (await call.client.list_tools()).tools}
    assert {name: tool.annotations.read_only_hint for name, tool in tools.items()} == {
        **dict.fromkeys(["sendAOMessage", "spawnProcess", "evalProcess"], False),
        **dict.fromkeys(["readAOProcess", "readAOResult", "queryAOProcessMessages"], True),
    }
    assert all(tool.annotations.open_world_hint is False for tool in tools.values())
    send = tools["sendAOMessage"]
    assert send.title == send.annotations.title == "Send AO Message (Write Operation)"
    assert send.input_schema["required"] == ["processId", "tags"]
    assert send.input_schema["properties"]["tags"]["items"]["required"] == ["name", "value"]


async def test_a_message_is_signed_and_sent_unchanged(mode, api, mcp, network):
    pairs = [("b", "2"), ("A", "é漢😀 a&b"), ("A", ""), ("Data-Protocol", "ao"), ("a", "3")]
    network.result = {"Output": {"data": "printed"}, "Messages": [{"Data": '{"n": "1"}'}]}
    async with mcp() as call:
        for data in ('{"a": 1}', "null", "😀" * 100_000):
            reply = await call("sendAOMessage", processId=PROCESS, tags=tags(*pairs), data=data)
            item = network.ran[-1]
            assert (item.target, item.tags[:5], item.data) == (PROCESS, pairs, data.encode())
    assert sorted(name for name, _ in item.tags if name in PROTOCOL) == sorted(PROTOCOL)
    assert reply == {
        "success": True,
        "message": "Message sent successfully",
        "result": {"n": "1"},
        "status": "done",
        "messageId": item.id,
        "processId": PROCESS,
    }


async def test_bad_arguments_are_refused_by_field_before_signing(mode, api, mcp, network):
    cases = [
        ({"processId": PROCESS[1:]}, "processId"),
        ({"processId": f"{PROCESS}\n"}, "processId"),
        ({"processId": f"{PROCESS[1:]}/"}, "processId"),
        ({"tags": []}, "tags"),
        ({"tags": tags(("", "x"))}, "tags.0.name"),
        ({"tags": tags(a=1)}, "tags.0.value"),
        ({"tags": tags(a="é" * 2000)}, "tags.0.value"),
        ({"tags": tags(("é" * 600, "x"))}, "tags.0.name"),
        ({"tags": tags(a="x" * 2030, b="x" * 2030)}, "limit of 4,096"),
        ({"tags": tags(a="x") * 127}, "limit of 128"),
        ({"tags": tags(a="x", Type="Process")}, "tags.1.name"),
        ({"tags": tags(Type="Message") * 2}, "tags.1.name"),
        ({"data": "x" * 100_001}, "data"),
        ({"data": 5}, "data"),
    ]
    if mode == "mainnet":
        cases += [({"tags": tags(Path="/other")}, "route"), ({"tags": tags(type="x")}, "Type")]
    async with mcp() as call:
        for arguments, field in cases:
            result = await call.client.call_tool("sendAOMessage", PING | arguments)
            assert (result.is_error, field in result.content[0].text) == (True, True), field
        for code in ("", "x" * 10_001):
            arguments = {"processId": PROCESS, "code": code}
            assert (await call.client.call_tool("evalProcess", arguments)).is_error
    assert network.requests == []


async def test_spawn_eval_and_read(mode, api, mcp, network):
    async with mcp() as call:
        made = (await call("spawnProcess"))["processId"]
        assert made == {"legacy": network.ran[0].id, "mainnet": PROCESS}[mode]
        assert {"Authority", "Scheduler", "Module"} <= dict(network.ran[0].tags).keys()

        network.result = {"Output": {"data": ""}}
        loaded = await call("evalProcess", processId=made, code="x = 1")
        assert loaded["message"] == "Code evaluated successfully (handler registration completed)"
        assert (network.ran[1].tags[0], network.ran[1].data) == (("Action", "Eval"), b"x = 1")
        empty = {"success": True, "message": "No response from dryrun query", "result": None}
        assert await call("readAOProcess", **PING) == empty

        network.result = {"Messages": [{"Data": "0"}]}
        assert (await call("readAOProcess", **PING))["result"] == 0
        again = await call("readAOResult", processId=made, messageId=loaded["messageId"])
        assert again["result"] == 0
        network.result = {"Error": "boom"}
        failed = await call("readAOProcess", **PING)
        assert failed.items() >= {"success": False, "error": "boom", **PING}.items()
    assert len(network.ran) == 2


async def test_a_mainnet_dry_run_keeps_its_tags_as_text(stack, mcp, network):
    await stack.start(ao_mode="mainnet")
    async with mcp() as call:
        old = {"results": {"json": {"body": json.dumps({"Messages": [{"Data": "old"}]})}}}
        network.script("result", answer(200, json.dumps(old)), answer(200, '{"other": 1}'))
        read = await call("readAOProcess", processId=PROCESS, tags=tags(A="b", C="é &/push?"))
        assert read["result"] == "old"
        assert network.requests[0][1].endswith("/compute&A=b&C=%22%C3%A9%20%26%2Fpush%3F%22")
        assert "answered 200" in (await call("readAOProcess", **PING))["error"]
        for pair in [("a+resolve", "x"), ("a", '"/push'), ("a", "(/x)"), ("a", "x" * 600)]:
            refused = await call("readAOProcess", processId=PROCESS, tags=tags(pair))
            assert refused["error"].startswith("tags")
        assert "slot" in (await call("readAOResult", processId=PROCESS, messageId=NODE))["error"]
    assert len(network.requests) == 2


@needs_data
async def test_requests_are_those_of_aoconnect(mode, stack, network):
    recorded = json.loads((DATA / "ao" / "wire.json").read_bytes())["calls"]
    api = await stack.start(ao_scheduler=NODE, ao_authority=NODE)
    calls = [call for call in recorded if call["mode"] == mode and call["call"] != "result"][:4]
    for call in calls:
        network.requests.clear()
        verb = {"message": "send", "dryrun": "read"}.get(call["call"], "spawn")
        await api.post(f"/ao/{verb}", processId=PROCESS, **call["args"])
        (method, path, body, headers), theirs = network.requests[0], call["requests"][-1]
        assert (method, path) == (theirs["method"], theirs["url"])
        for name in ("content-type", "codec-device"):
            assert headers.get(name) == theirs["headers"].get(name)
        if "item" in theirs:
            expected = read_item(base64.b64decode(theirs["item"]["raw_base64"]))
            assert _comparable(read_item(body)) == _comparable(expected)
        else:
            ours = json.loads(body)
            for message in (ours, theirs["body"]):
                message["Tags"].sort(key=str)
            assert ours == theirs["body"]
    assert len(calls) == 4


def _comparable(item):
    return item.target, item.data, [tag for tag in item.tags if tag[0] not in ("SDK", "Timestamp")]


def _asked(network):
    return json.loads(network.requests[-1][2])


async def test_a_query_uses_every_argument_and_gives_cursors(api, mcp, network):
    network.edges = [
        {"cursor": "c1", "node": {"id": "1", "ingested_at": 86400, "block": None}},
        {"cursor": "c2", "node": {"id": "2", "block": {"timestamp": 1_700_000_000_000}}},
    ]
    given = {"processId": '"}', "fromProcessId": "f", "action": "A", "reference": "1"}
    given |= {"msgRefs": ["2"], "sortOrder": "HEIGHT_ASC", "after": "c0"}
    async with mcp() as call:
        reply = await call("queryAOProcessMessages", **given)
        variables = _asked(network)["variables"]
        assert {tag["name"]: tag["values"] for tag in variables.pop("tags")} == {
            "Data-Protocol": ["ao"],
            "Type": ["Message"],
            "From-Process": ["f"],
            "Action": ["A"],
            "Reference": ["1", "2"],
        }
        assert variables == {"recipients": ['"}'], "first": 10, "after": "c0", "sort": "HEIGHT_ASC"}
        page = reply["result"]
        assert (reply["query"], page["count"], page["pageInfo"]["hasNextPage"]) == (given, 2, False)
        assert page["transactions"][0]["ingested_atFormatted"] == "1970-01-02T00:00:00.000Z"
        assert page["transactions"][1]["block"]["timestampFormatted"].startswith("2023-11-14")

        info = (await call("queryAOProcessMessages", last=2, before="c9"))["result"]["pageInfo"]
        wanted = {"first": 2, "after": "c9", "sort": "INGESTED_AT_ASC"}
        assert _asked(network)["variables"].items() >= wanted.items()
        assert (info["startCursor"], info["endCursor"], info["hasPreviousPage"]) == (
            "c2",
            "c1",
            True,
        )


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"after": "a", "before": "b"}, "after: cannot go with"),
        ({"processId": "a", "toProcessId": "b"}, "differs from toProcessId"),
        ({}, "Too busy"),
    ],
)
async def test_a_failed_query_says_why(api, network, arguments, error):
    network.script("query", answer(200, '{"errors": [{"message": "Too busy"}], "data": null}'))
    reply = await api.post("/ao/query", **arguments)
    assert reply["error"].startswith("Failed to query AO process messages: ")
    assert (error in reply["error"], reply["query"]) == (True, arguments)


async def test_a_gateway_without_ingestion_times_is_asked_by_height(api, network):
    network.script("query", answer(400, '{"errors": ["Cannot query field ingested_at"]}'))
    assert (await api.post("/ao/query"))["result"]["count"] == 0
    assert "ingested_at" not in json.dumps(_asked(network)).lower()

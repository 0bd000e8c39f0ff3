"""Every route and MCP tool, with no key and with another workspace's key."""

import json
import re

import pytest
from yarl import URL

from tests.support.keys import ADMIN, LAB, WARD
from tests.support.model import say

OPEN = {"/health", "/ready"}
MARK = "ward-only-words"
MCP = {"Accept": "application/json, text/event-stream"}


async def attempt(api, method, path, **options):
    async with api.session.request(method, URL(api.url + path, encoded=True), **options) as reply:
        return reply.status, "" if "/events" in path and reply.ok else await reply.text()


async def rpc(api, method, workspace="ward", **params):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    status, text = await attempt(api, "POST", f"/mcp?workspace={workspace}", json=body, headers=MCP)
    return status, json.loads(text.rpartition("data: ")[2])


@pytest.fixture
async def ward(holder, model):
    """A workspace with something of each kind to steal."""
    api = holder(WARD)
    await api.post("/agents", 201, name="x", description=MARK)
    await api.upload(f"# {MARK}\n\n{MARK}", "note.md")
    model.script("interaction", say(MARK))
    chat = {
        "model": "rounds/ward",
        "session_id": "x",
        "messages": [{"role": "user", "content": MARK}],
    }
    assert (await attempt(api, "POST", "/v1/chat/completions", json=chat))[0] == 200
    return api


async def test_every_route_needs_its_workspaces_key(ward, holder):
    document = json.loads((await attempt(holder(None), "GET", "/openapi.json"))[1])
    routes = [(m.upper(), path) for path, item in document["paths"].items() for m in item]
    assert len(routes) > 45
    chat = {"model": "rounds/ward", "messages": [{"role": "user", "content": "Hello"}]}
    before = await ward.history()
    for method, pattern in [*routes, ("POST", "/mcp"), ("GET", "/mcp"), ("DELETE", "/mcp")]:
        filled = pattern.replace("{workspace}", "ward").replace(
            "models/{name}", "models/rounds/ward"
        )
        path = re.sub(r"{\w+}", "x", filled) + "?workspace=ward"
        for key in (None, "guess", LAB):
            status, text = await attempt(holder(key), method, path, json=chat)
            expected = 200 if pattern in OPEN else 401 if key != LAB else 403
            if key == LAB and "/sessions" in pattern:
                expected = 200 if pattern == "/v1/sessions" else 404
            assert (status, MARK in text) == (expected, False), (method, path, key, text)
        declared = document["paths"].get(pattern, {}).get(method.lower(), {})
        assert (declared.get("security", document["security"]) == []) == (pattern in OPEN)
    assert await ward.history() == before
    assert list(await ward.agents()) == ["x"]


async def test_every_mcp_tool_needs_its_workspaces_key(ward, holder):
    tools = [tool["name"] for tool in (await rpc(ward, "tools/list"))[1]["result"]["tools"]]
    assert {"ask", "read_file", "sendAOMessage"} < set(tools)
    calls = [("tools/call", {"name": name, "arguments": {}}) for name in tools]
    calls += [("resources/list", {}), ("resources/read", {"uri": "rounds://agents/x/files/a.md"})]
    for method, params in calls:
        for key, code in [(None, "unauthorized"), (LAB, "forbidden")]:
            assert (await rpc(holder(key), method, **params))[1]["error"]["code"] == code
    listing = {"name": "list_agents", "arguments": {"workspace": "ward"}}
    assert MARK in str(await rpc(ward, "tools/call", **listing))
    assert MARK in str(await rpc(holder(ADMIN), "tools/call", **listing))
    status, own = await rpc(holder(LAB), "tools/call", "lab", **listing)
    assert (status, own["result"]["structuredContent"]) == (200, {"agents": []})


async def test_no_spelling_of_a_path_reaches_another_workspace(ward, holder):
    for path in [
        "/agents/interaction/w%61rd/agents",
        "/agents/interaction/WARD/agents",
        "/agents/interaction/lab/../ward/agents",
        "/agents/interaction/lab%2F..%2Fward/agents",
        "/agents/interaction/lab/agents/..%2F..%2Fward%2Fagents%2Fx/messages",
        "/agents/interaction/lab/messages?workspace=ward",
        "//agents/interaction/ward/agents",
        "/page/../agents/interaction/ward/agents",
        "/docs/../agents/interaction/ward/agents",
        "/v1/models?workspace=lab&workspace=ward",
        "/v1/models/rounds/ward/x",
        "/v1/sessions/..%2Fward%2Fx",
    ]:
        status, text = await attempt(holder(LAB), "GET", path)
        assert MARK not in text, path
        assert status in (400, 403, 404) or json.loads(text)["total"] == 0, path


async def test_the_provider_is_not_called_without_a_key(holder, model):
    chat = {"model": "scripted", "messages": [{"role": "user", "content": "Hello"}]}
    assert (await attempt(holder(None), "POST", "/v1/chat/completions", json=chat))[0] == 401
    assert not model.requests
    assert (await attempt(holder(LAB), "POST", "/v1/chat/completions", json=chat))[0] == 200
    assert len(model.requests["client"]) == 1

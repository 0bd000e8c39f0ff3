"""The routes' replies to good and bad requests."""

import asyncio

import pytest

from rounds_contracts import limits
from rounds_gateway import backend
from tests.support.model import Gate, say, tool, use
from tests.support.stack import NOTIFIER, RESEARCH

JSON = {"Content-Type": "application/json"}
REFUSED = [
    ("POST", "/message", {"json": {}}, 400, "message: Field required"),
    ("POST", "/message", {"json": {"message": " \n"}}, 400, "blank"),
    ("POST", "/message", {"json": {"message": 7}}, 400, "string"),
    ("POST", "/message", {"json": {"message": "\ud800"}}, 400, "message"),
    ("POST", "/message", {"json": {"message": "x", "id": "a/b"}}, 400, "id"),
    ("POST", "/message", {"json": {"message": "x" * 100_001}}, 413, "100,000 characters"),
    ("POST", "/message", {"data": b"{", "headers": JSON}, 400, "JSON object"),
    ("POST", "/message", {"data": b"\xff\xfe\xfd", "headers": JSON}, 400, "body"),
    ("POST", "/message", {"data": {"message": "a form"}}, 400, "Content-Type"),
    ("POST", "/agents", {"json": {"name": "!!!"}}, 400, "letter"),
    ("POST", "/agents", {"json": {"name": "a\ud800"}}, 400, "name"),
    ("POST", "/agents", {"json": {"name": "DMD"}}, 409, "Agent already exists: dmd"),
    ("POST", "/agents", {"json": {"name": "interaction"}}, 409, "already exists"),
    ("POST", "/agents/nobody/message", {"json": {"message": "x"}}, 404, "Agent not found: nobody"),
    ("POST", "/agents/interaction/trigger", {"json": {"message": "x"}}, 404, "Agent not found"),
    ("DELETE", "/agents/nobody", {}, 404, "Agent not found: nobody"),
    ("GET", "/agents/No:Body/messages", {}, 404, "Agent not found"),
    ("GET", "/agents/nobody/files", {}, 404, "Agent not found: nobody"),
    ("GET", "/agents/dmd/files/a.md", {}, 404, "File not found: a.md"),
    ("GET", "/agents/dmd/files/a%2F..%2F..%2Fb", {}, 400, "Invalid path"),
    ("GET", "/turns/nothing", {}, 404, "Turn not found: nothing"),
    ("GET", "/messages?limit=1001", {}, 400, "limit"),
    ("GET", "/messages?after=-1", {}, 400, "after"),
    ("GET", "/search?q=%20", {}, 400, "blank"),
    ("GET", "/search?q=x&sources=google", {}, 400, "No such source is on: google"),
    ("GET", "/events", {"headers": {"Last-Event-ID": "x"}}, 400, "last-event-id"),
    ("GET", ":colon/agents", {}, 400, "workspace"),
    ("GET", "/nowhere", {}, 404, "Not Found"),
    ("PUT", "/message", {}, 405, "Not Allowed"),
]


async def test_a_bad_request_is_refused_with_its_cause_and_stores_nothing(api):
    await api.create("dmd")
    for method, path, options, status, cause in REFUSED:
        error = (await api.request(method, path, status, **options))["error"]
        assert error.keys() == {"message", "type", "code", "param", "details"}
        assert cause in error["message"], path
    assert await api.history() == []
    assert list(await api.agents()) == ["dmd"]


async def test_a_body_over_its_limit_is_refused_declared_or_not(api, stack, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 2**20)

    async def undeclared():
        for _ in range(33):
            yield b" " * 2**16

    for path in ("/message", "/library"):
        for body in (b" " * (2**21 + 1), undeclared()):
            refusal = await api.request("POST", path, 413, data=body, headers=JSON)
            assert refusal["error"]["code"] == "limit_exceeded"
    assert not [path for path in stack.files.rglob("*") if path.is_file()]


async def test_an_id_makes_a_message_safe_to_repeat(api, model):
    first, again = await asyncio.gather(api.ask("Go", id="one"), api.ask("Go", id="one"))
    assert first == again == await api.ask("Go", id="one")
    assert len(model.requests["interaction"]) == 1
    assert (await api.ask("Other", id="one", expect=409))["error"]["code"] == "id_conflict"


async def test_a_full_mailbox_refuses_messages_but_not_cancels(api, model, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_MESSAGES", 2)
    model.script("interaction", say("Never sent", gate=(gate := Gate())))
    running = await api.begin("Running")
    await gate.reached.wait()
    waiting = [await api.begin(text) for text in "ab"]

    assert "2 waiting messages" in (await api.ask("c", expect=429))["error"]["message"]
    await api.post(f"/turns/{running}/cancel")
    assert (await api.finish(waiting[-1]))["message"] == "b"


async def test_many_waiting_requests_starve_no_other(api, model):
    model.script("interaction", say("End", gate=(gate := Gate())))
    turn = await api.begin("Go")
    waiters = [asyncio.create_task(api.finish(turn)) for _ in range(80)]

    assert (await api.workspace("other").ask("Hello"))["status"] == "done"
    gate.open()
    assert {turn["message"] for turn in await asyncio.gather(*waiters)} == {"End"}


async def test_history_is_paged_and_workspaces_are_apart(api):
    for text in "abc":
        await api.ask(text)
    page = await api.get("/messages", after=2, limit=3)
    assert page["total"] == 6
    assert [(m["seq"], m["content"]) for m in page["messages"]] == [(3, "b"), (4, "b"), (5, "c")]
    await api.create("dmd")
    assert await api.workspace("other").history() == []
    assert await api.workspace("other").agents() == {}


async def test_every_version_of_a_file_is_kept_and_served_as_text(api, model):
    await api.create("dmd")
    contents = ["<script>one</script>", "é" * (limits.AGENT_FILE_BYTES // 2)]
    writes = [tool("write_file", path="a/b c.html", content=text) for text in contents]
    refused = [
        tool("write_file", path="big.md", content="x" * (limits.AGENT_FILE_BYTES + 1)),
        tool("write_file", path="A", content="A file where a folder is"),
    ]
    model.script("dmd", use(*writes, *refused))
    await api.ask("Go", "dmd")

    *_, too_big, clash = await api.said("tool", "dmd")
    assert "limit of 10 MB" in too_big
    assert "clashes with the file a/b c.html" in clash
    assert await api.get("/agents/dmd/files/a/b c.html") == contents[1]
    async with api.session.get(f"{api.base}/agents/dmd/files/a/b c.html?version=1") as response:
        assert (response.content_type, await response.text()) == ("text/plain", contents[0])
    await api.get("/agents/dmd/files/a/b c.html", 404, version=3)


@pytest.mark.parametrize("service", [RESEARCH, NOTIFIER])
async def test_a_service_that_is_away_is_named(stack, service, monkeypatch):
    monkeypatch.setattr(backend, "PATIENCE_SECONDS", 0)
    api = await stack.start(without=[service])

    async def probe(path):
        async with api.session.get(api.url + path) as response:
            return response.status, await response.text()

    assert (await probe("/health"))[0] == 200
    status, text = await probe("/ready")
    assert (status, service in text) == (503, True)
    refusal = await api.get("/agents" if service == RESEARCH else "/events", 503)
    assert service in refusal["error"]["message"]
    assert (await api.ask("Still answers"))["status"] == "done"
    await stack.add(service)
    assert (await probe("/ready"))[0] == (await probe("/openapi.json"))[0] == 200

"""An agent's write waits for a person."""

import asyncio
import hashlib
import json

import pytest

from rounds_ao import store
from tests.support.ao import PROCESS, tags
from tests.support.api import eventually
from tests.support.model import delegate, say, tool, use
from tests.support.stack import INTERACTION, RESEARCH

WRITE = {"processId": PROCESS, "tags": tags(Action="Stamp", Note="a\u202eb"), "data": "x\ny"}


@pytest.fixture
async def api(stack):
    return await stack.start(ao_tools=True)


async def propose(api, model, agent="interaction", name="sendAOMessage", arguments=WRITE):
    model.script(agent, use(tool(name, **arguments)), say("I have asked."))
    await api.ask("Record it", agent)
    return (await api.get("/approvals"))["approvals"][-1]


async def notices(api, agent=None):
    async def heard():
        return [text for text in await api.said("user", agent) if "AO write" in text]

    return await eventually(heard)


async def settled(redis):
    return not await redis.zcard("ao:agenda")


async def test_at_redis_memory_limit_only_new_writes_are_refused(stack, model, redis):
    api = await stack.start(ao_tools=True, ao_mode="mainnet")
    approval = await propose(api, model)
    await redis.config_set("maxmemory", 1)
    try:
        await api.post("/ao/send", 507, **WRITE)
        decided = await api.post(f"/approvals/{approval['id']}", approve=True)
        assert decided["outcome"]["status"] == "done"
    finally:
        await redis.config_set("maxmemory", 0)


async def test_agents_have_no_ao_tools_unless_they_are_turned_on(stack, model):
    api = await stack.start()
    await api.create("dmd")
    for agent in ("interaction", "dmd"):
        model.script(agent, use(tool("sendAOMessage", **WRITE)))
        assert (await api.ask("Go", agent))["message"].startswith("Unknown tool")
        assert "AO" not in json.dumps(model.requests[agent][0]["tools"])


async def test_exactly_what_was_shown_is_sent_once_and_the_agent_hears(api, stack, model, network):
    async with api.events() as events:
        approval = await propose(api, model)
        event = (await events.until("approval"))[-1]
    assert approval.items() >= {**WRITE, "agent": "interaction", "status": "waiting"}.items()
    assert (event["approval_id"], event["turn"]) == (approval["id"], approval["turn"])
    for shown in (PROCESS, r'"Note" = "a\u202eb"', r'Data: "x\ny"', approval["network"]):
        assert shown in event["text"]
    assert "$ref" not in json.dumps(model.requests["interaction"][0]["tools"])

    api, path = await stack.restart(), f"/approvals/{approval['id']}"
    await stack.add("ao-messenger")
    await api.workspace("other").post(path, 404, approve=True)
    await api.post(path, 400, approve="yes")
    assert network.requests == []
    first, *others = await asyncio.gather(*(api.post(path, approve=True) for _ in range(4)))
    await api.post(path, 409, approve=False)

    (item,) = network.ran
    assert (item.target, tags(*item.tags[:2]), item.data.decode()) == tuple(WRITE.values())
    assert (first["status"], first["outcome"]["result"], others) == (
        "approved",
        "pong",
        [first] * 3,
    )
    (notice,) = await notices(api)
    assert json.loads(notice.partition("\n")[2]) == first["outcome"]
    assert await api.get("/approvals") == {"approvals": []}


async def test_a_refusal_sends_nothing_and_waits_for_the_agent(api, stack, model, network, redis):
    approval = await propose(api, model, name="spawnProcess", arguments={})
    await stack.stop(INTERACTION)
    refused = await api.post(f"/approvals/{approval['id']}", approve=False)
    await api.post(f"/approvals/{approval['id']}", 409, approve=True)
    await stack.add(INTERACTION)

    await eventually(lambda: settled(redis))
    (notice,) = await notices(api)
    assert notice.startswith(f"The user refused AO write {approval['id']}")
    assert (refused["status"], network.requests) == ("refused", [])


async def test_a_research_agent_stamps_its_report(api, model, network):
    def stamp(body):
        digest = json.loads(body["messages"][-1]["content"])["sha256"]
        return use(tool("sendAOMessage", processId=PROCESS, tags=tags(Hash=digest)))

    await api.create("dmd")
    model.script("interaction", use(delegate("dmd")))
    report = [tool("write_file", path="r.md", content="Café"), tool("hash_file", path="r.md")]
    model.script("dmd", use(*report), stamp, say("Asked"), say("It is stamped."))
    await api.ask("Stamp the report")
    (approval,) = (await api.get("/approvals"))["approvals"]
    await api.post(f"/approvals/{approval['id']}", approve=True)

    saved = await api.get("/agents/dmd/files/r.md")
    assert network.ran[0].tags[0] == ("Hash", hashlib.sha256(saved.encode()).hexdigest())
    assert await eventually(api.relays) == ["Agent dmd reports: It is stamped."]


async def test_a_call_repeated_after_a_crash_is_one_approval(stack, model, monkeypatch):
    api = await stack.start(ao_tools=True)
    await api.create("dmd")
    stored, go_on, add = asyncio.Event(), asyncio.Event(), store.Store.add

    async def add_then_stall(*arguments):
        await add(*arguments)
        stored.set()
        await go_on.wait()

    monkeypatch.setattr(store.Store, "add", add_then_stall)
    model.script("dmd", use(tool("evalProcess", processId=PROCESS, code="x = 1")))
    turn = await api.begin("Go", "dmd")
    await stored.wait()
    await stack.stop(RESEARCH)
    go_on.set()
    await stack.add(RESEARCH)

    told = json.loads((await api.finish(turn, "dmd"))["message"])
    assert [a["id"] for a in (await api.get("/approvals"))["approvals"]] == [told["approval_id"]]


async def test_an_approval_holds_only_for_the_network_that_it_named(
    api, stack, model, network, redis
):
    await api.create("dmd")
    approval = await propose(api, model, "dmd")
    api = await stack.restart(ao_mode="mainnet")
    outcome = (await api.post(f"/approvals/{approval['id']}", approve=True))["outcome"]
    assert (outcome["status"], network.requests) == ("not_sent", [])
    await eventually(lambda: settled(redis))


async def test_what_cannot_be_sent_goes_back_to_the_model(api, model, monkeypatch):
    monkeypatch.setattr(store, "WAITING_APPROVALS", 1)
    bad = [WRITE | {"processId": "x"}, WRITE | {"tags": tags(Type="x")}, WRITE, WRITE]
    model.script("interaction", use(*(tool("sendAOMessage", **arguments) for arguments in bad)))
    await api.ask("Go")
    expected = ["processId", "tags.0.name", "waiting for approval", "limit of 1 waiting"]
    for said, part in zip(await api.said("tool"), expected, strict=True):
        assert part in said


async def test_reads_need_no_approval(api, model, network):
    network.edges = [
        {"cursor": "c", "node": {"signature": "s", "owner": {"address": "a", "key": "k"}}}
    ]
    calls = [
        tool("readAOProcess", processId=PROCESS, tags=tags(Action="Info")),
        tool("readAOResult", processId=PROCESS, messageId=PROCESS),
        tool("queryAOProcessMessages", processId=PROCESS, sortOrder="", after=None),
    ]
    model.script("interaction", use(*calls))
    await api.ask("Go")
    read, result, page = (json.loads(said)["result"] for said in await api.said("tool"))
    assert (read, result, page["transactions"]) == ("pong", "pong", [{"owner": {"address": "a"}}])
    assert network.posted == []

"""Delegating, relaying and cancelling."""

import asyncio

from aiohttp import web

from rounds_interaction import delegation
from tests.support.api import eventually
from tests.support.model import Gate, delegate, say, tool, use


async def child_turn(api, agent):
    return (await api.agents())[agent]["turn"]


async def test_a_relay_during_the_call_to_its_sender_parts_no_call_from_its_result(api, model):
    await api.create("dmd")
    model.script("interaction", use(delegate("dmd")))
    relay = tool("message_to_interaction_agent", message="Early news")
    model.script("dmd", use(relay), say("Answer", gate=(gate := Gate())))
    async with api.events() as events:
        turn = await api.begin("Go")
        [event] = await events.until("relay")
    assert (event["agent"], event["turn"], event["text"]) == ("dmd", turn, "Early news")
    gate.open()
    await api.finish(turn)

    history = await api.history()
    assert [m["role"] for m in history] == ["user", "assistant", "tool", "assistant", "user"]
    assert history[-1]["content"] == "Agent dmd reports: Early news"
    assert len(model.requests["interaction"]) == 2
    await api.assert_sound()
    assert model.last_seen("interaction").count("Early news") == 1


async def test_a_user_who_writes_again_is_not_kept_waiting(api, model, monkeypatch):
    monkeypatch.setattr(delegation, "PATIENCE_SECONDS", 1)
    await api.create("dmd")
    model.script("interaction", use(delegate("dmd")))
    model.script("dmd", say("Late answer", gate=(gate := Gate())))
    first = await api.begin("Go")
    await gate.reached.wait()

    assert (await api.ask("Another thing"))["message"] == "Another thing"
    [pending] = (await api.finish(first))["pending"]
    assert (pending["agent"], pending["turn"]) == ("dmd", await child_turn(api, "dmd"))
    gate.open()
    assert await eventually(api.relays) == ["Agent dmd reports: Late answer"]


async def test_an_answer_at_the_deadline_is_returned_or_relayed_and_never_both(stack, model):
    api = await stack.start(delegate_timeout=0.3)
    names = [f"agent{number}" for number in range(12)]
    await api.create(*names)
    for number, name in enumerate(names):
        model.script(name, say(f"<{name}>", gate=(gate := Gate())))
        asyncio.get_running_loop().call_later(0.2 + 0.03 * number, gate.open)
    model.script("interaction", use(*map(delegate, names)), say("Done"))
    await api.ask("Go")

    async def counts():
        history = str(await api.history())
        found = [history.count(f"<{name}>") for name in names]
        return all(found) and found

    assert await eventually(counts) == [1] * len(names)


async def test_cancel_stops_the_delegate_and_closes_every_call(api, model, pubmed):
    await api.create("thinking", "searching")
    model.script("interaction", use(delegate("thinking"), delegate("searching")))
    model.script("thinking", say("Never sent", gate=(in_model := Gate())))
    model.script("searching", use(tool("search_sources", query="x")))
    pubmed.upcoming.append(in_tool := Gate())
    turn = await api.begin("Go")
    await asyncio.gather(in_model.reached.wait(), in_tool.reached.wait())

    assert (await api.post(f"/turns/{turn}/cancel"))["status"] == "cancelled"
    await asyncio.gather(in_model.dropped.wait(), in_tool.dropped.wait())
    assert [len(requests) for requests in model.requests.values()] == [1, 1, 1]
    await api.assert_sound()
    assert await api.said("tool", "searching") == ["This turn was cancelled."]
    assert await api.said("tool") == ["This turn was cancelled."] * 2


async def test_cancelling_only_the_delegate_gives_its_parent_a_result(api, model):
    await api.create("dmd")
    model.script("interaction", use(delegate("dmd")))
    model.script("dmd", say("Never sent", gate=(gate := Gate())))
    turn = await api.begin("Go")
    await gate.reached.wait()
    await api.post(f"/agents/dmd/turns/{await child_turn(api, 'dmd')}/cancel")

    finished = await api.finish(turn)
    assert finished["status"] == "done"
    assert finished["message"] == "dmd did not finish: This turn was cancelled."
    await api.assert_sound()


async def test_cancel_reaches_a_delegate_that_outlived_its_turn(stack, model):
    api = await stack.start(delegate_timeout=0.2)
    await api.create("dmd")
    model.script("interaction", use(delegate("dmd")))
    model.script("dmd", say("Never sent", gate=(gate := Gate())))
    turn = await api.ask("Go")

    assert (await api.post(f"/turns/{turn['id']}/cancel"))["status"] == "done"
    await gate.dropped.wait()


async def test_a_turn_cancelled_before_it_starts_never_reaches_the_model(api, model):
    model.script("interaction", say("First", gate=(gate := Gate())))
    await api.begin("First")
    await api.begin("Queued", id="queued")
    await api.post("/turns/queued/cancel")
    await api.post("/turns/early/cancel")
    gate.open()

    assert (await api.ask("Too late", id="early"))["status"] == "cancelled"
    await api.assert_sound()
    assert (await api.finish("queued"))["status"] == "cancelled"
    assert len(model.requests["interaction"]) == 2


async def test_an_agent_deleted_at_work_stops_and_its_namesake_starts_afresh(
    api, model, stack, redis
):
    await api.create("dmd")
    model.script("interaction", use(delegate("dmd", "Old secret")))
    write = tool("write_file", path="a.md", content="Old")
    model.script("dmd", use(write), say("Never sent", gate=(gate := Gate())))
    turn = await api.begin("Go")
    await gate.reached.wait()
    await api.request("DELETE", "/agents/dmd", 204)

    assert (await api.finish(turn))["message"] == "Agent not found: dmd"
    await gate.dropped.wait()
    assert not await redis.keys("ra:agent:*")
    assert not [path for path in stack.files.rglob("*") if path.is_file()]
    await api.create("dmd")
    await api.ask("New", "dmd")
    assert "Old" not in model.last_seen("dmd")


async def test_a_brief_is_kept_and_starts_no_work(api, model):
    model.script(
        "interaction", use(tool("create_agent", name="DMD", description="", message="Brief"))
    )
    assert (await api.ask("Go"))["message"] == '{"agent_id": "dmd"}'
    assert await api.said("user", "dmd") == ["Brief"]
    assert "dmd" not in model.requests


async def test_background_work_that_fails_is_not_silent(api, model, pubmed):
    await api.create("dmd")
    pubmed.upcoming.append(web.Response(status=403))
    model.script("dmd", use(tool("search_sources", query="x")), say("Wrong key", status=401))
    await api.post("/agents/dmd/trigger", 202, message="Look for news")

    [relay] = await eventually(api.relays)
    assert "PubMed search failed" in relay
    assert "The model failed" in relay


async def test_tidying_up_after_a_cancel_leaves_a_persons_own_file(api, model, stack):
    await api.create("dmd")
    model.script(
        "dmd", use(tool("write_file", path="a.md", content="A")), say("", gate=(gate := Gate()))
    )
    turn = await api.begin("Go", "dmd")
    await gate.reached.wait()
    folder = stack.files / "default/memory/research-agent/dmd"
    (folder / "mine.txt").write_text("My notes")
    (folder / "a.md").rename(folder / "never committed.md")
    await api.post(f"/agents/dmd/turns/{turn}/cancel")
    await api.assert_sound()

    assert {p.name: p.read_text() for p in folder.iterdir()} == {
        "a.md": "A",
        "mine.txt": "My notes",
    }

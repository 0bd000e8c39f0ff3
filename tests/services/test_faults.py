"""Workers that are killed, paused, stopped or merely slow."""

import asyncio
import signal

import pytest

from rounds_gateway import backend
from rounds_shared import bus
from rounds_shared.filestore import FileStore
from rounds_shared.pipelining import PipelinedRedis
from tests.support.api import eventually
from tests.support.model import Gate, delegate, say, tool, use
from tests.support.stack import INTERACTION, NOTIFIER, RESEARCH

LEASE = 1


async def test_a_burst_is_answered_once_each_in_order_and_holds_up_nobody(stack, model):
    api = await stack.start()
    await stack.add(RESEARCH)
    await api.create("busy", "other")
    gate = Gate()
    model.script("busy", say("first", gate=gate))
    await api.begin("first", "busy", id="first")
    await gate.reached.wait()
    ids = [f"m{number}" for number in range(20)]
    await asyncio.gather(*(api.begin(name, "busy", id=name) for name in [*ids, "m7"]))
    in_order = [await api.begin(name, "busy", id=name) for name in ("a", "b", "c")]

    assert (await api.ask("hello", "other"))["message"] == "hello"
    assert len(model.requests["busy"]) == 1
    gate.open()
    for name in ids + in_order:
        assert (await api.finish(name, "busy"))["message"] == name
    asked = await api.said("user", "busy")
    assert sorted(asked[1:21]) == sorted(ids)
    assert asked[21:] == in_order
    assert [m["role"] for m in await api.history("busy")] == ["user", "assistant"] * 24


async def test_another_worker_finishes_a_turn_killed_inside_a_tool(stack, model, pubmed):
    api = await stack.start(without=[RESEARCH], lease_seconds=LEASE)
    doomed = await stack.spawn(RESEARCH)
    await api.create("dmd")
    pubmed.upcoming.append(gate := Gate())
    model.script("interaction", use(delegate("dmd")))
    first = [tool("send_message", message="Started"), tool("write_file", path="a.md", content="A")]
    model.script("dmd", use(*first, tool("search_sources", query="x")), say("Finished"))
    turn = await api.begin("Go")
    await gate.reached.wait()
    doomed.kill()
    await stack.add(RESEARCH)

    assert (await api.finish(turn))["message"] == "Finished"
    assert len(model.requests["dmd"]) == 2
    assert len(pubmed.requests) == 2
    assert (await api.get("/agents/dmd/files"))["files"] == [
        {"path": "a.md", "size": 1, "version": 1}
    ]
    async with api.events(after=0) as events:
        assert [e["text"] for e in await events.until("turn")] == ["Started", "Finished"]
    await api.assert_sound()


async def test_a_parent_killed_while_it_waits_does_not_delegate_twice(stack, model):
    api = await stack.start(without=[INTERACTION], lease_seconds=LEASE)
    doomed = await stack.spawn(INTERACTION)
    create = tool("create_agent", name="dmd", description="")
    model.script("interaction", use(create, delegate("dmd")))
    model.script("dmd", say("Finished", gate=(gate := Gate())))
    waiting = asyncio.create_task(api.ask("Go"))
    await gate.reached.wait()
    doomed.kill()
    gate.open()
    await stack.add(INTERACTION)

    assert (await waiting)["message"] == "Finished"
    assert await api.said("user", "dmd") == ["Look into it"]
    await api.assert_sound()


@pytest.mark.timeout(240)
async def test_a_paused_worker_that_wakes_late_changes_nothing(stack, model, monkeypatch):
    # NATS goes on giving the paused replica half of the requests, and each of those times out.
    monkeypatch.setattr(backend, "PATIENCE_SECONDS", 100)
    api = await stack.start(without=[RESEARCH], lease_seconds=LEASE)
    zombie = await stack.spawn(RESEARCH)
    await api.create("dmd")
    late = [tool("write_file", path=path, content="zombie") for path in ("a.md", "b.md")]
    model.script(
        "dmd",
        use(*late, gate=(gate := Gate())),
        use(tool("write_file", path="a.md", content="heir")),
        say("From the heir"),
    )
    turn = await api.begin("Go", "dmd")
    await gate.reached.wait()
    zombie.send_signal(signal.SIGSTOP)
    gate.open()
    await stack.add(RESEARCH)
    assert (await api.finish(turn, "dmd"))["message"] == "From the heir"
    history = await api.history("dmd")

    zombie.send_signal(signal.SIGCONT)
    while b"turn interrupted" not in await zombie.stderr.readline():
        pass
    assert await api.history("dmd") == history
    folder = stack.files / "default/memory/research-agent/dmd"
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"a.md": "heir"}
    await api.assert_sound()


async def test_a_repair_that_overlaps_another_workers_turn_leaves_no_stale_copy(
    stack, model, redis, monkeypatch
):
    api = await stack.start(lease_seconds=LEASE)
    await api.create("dmd")
    old, new = (use(tool("write_file", path="a.md", content=text)) for text in ("old", "new"))
    model.script("dmd", old, say("Never sent", gate=(thinking := Gate())), new, say("Done"))
    turn = await api.begin("Go", "dmd")
    await thinking.reached.wait()
    put, copying, copied = FileStore.put, Gate(), asyncio.Event()

    async def slow_put(store, key, content, **options):
        if content == b"old":
            await copying.hold()
        await put(store, key, content, **options)
        if content == b"old":
            copied.set()

    # The worker finds its lease gone, and is slow to put the old version's copy back.
    monkeypatch.setattr(FileStore, "put", slow_put)
    await redis.hdel("ra:agent:default/dmd:state", "holder", "fence")
    await copying.reached.wait()
    await stack.add(RESEARCH)
    assert (await api.finish(turn, "dmd"))["message"] == "Done"
    copying.open()
    await copied.wait()

    async def is_mended():
        return (stack.files / "default/memory/research-agent/dmd/a.md").read_text() == "new"

    await eventually(is_mended)


async def test_a_slow_request_is_asked_again_soon_after_its_replica_dies(
    stack, pubmed, monkeypatch
):
    # The search's own limit is 46 s, by when the gateway's patience has run out.
    monkeypatch.setattr(backend, "PATIENCE_SECONDS", 40)
    api = await stack.start(without=[RESEARCH, INTERACTION])
    doomed = await stack.spawn(RESEARCH)
    pubmed.add(1, "A paper")
    pubmed.upcoming.append(gate := Gate())
    searching = asyncio.create_task(api.get("/search", q="paper"))
    await gate.reached.wait()
    doomed.kill()
    await stack.add(RESEARCH)

    assert [record["id"] for record in (await searching)["records"]] == ["PMID:1"]


async def test_a_slow_request_is_not_asked_again_while_its_replica_works(stack, pubmed):
    api = await stack.start(without=[INTERACTION])
    pubmed.upcoming.append(gate := Gate())
    searching = asyncio.create_task(api.get("/search", q="paper"))
    await gate.reached.wait()
    await asyncio.sleep(bus.REPLY_SECONDS + 1)
    gate.open()

    assert (await searching)["warnings"] == []
    assert len(pubmed.requests) == 1


async def test_a_slow_worker_keeps_its_lease(stack, model, pubmed):
    api = await stack.start(lease_seconds=LEASE)
    await stack.add(RESEARCH)
    await api.create("dmd")
    pubmed.upcoming.append(gate := Gate())
    model.script("dmd", use(tool("search_sources", query="x")))
    turn = await api.begin("Go", "dmd")
    await gate.reached.wait()
    await asyncio.sleep(2.5 * LEASE)
    gate.open()

    assert (await api.finish(turn, "dmd"))["status"] == "done"
    assert len(pubmed.requests) == 1


async def test_a_worker_that_stops_hands_its_turn_over_without_waiting_for_the_lease(stack, model):
    api = await stack.start(lease_seconds=3600)
    model.script("interaction", say("Never sent", gate=(gate := Gate())), say("Resumed"))
    turn = await api.begin("Go")
    await gate.reached.wait()
    api = await stack.restart()

    assert (await api.finish(turn))["message"] == "Resumed"


async def test_events_wait_for_the_notifier_and_arrive_once_in_order(stack, model, redis):
    api = await stack.start(without=[NOTIFIER])
    texts = [f"note {number}" for number in range(40)]
    model.script("interaction", use(*(tool("send_message", message=text) for text in texts)))
    await api.ask("Go")
    await stack.add(NOTIFIER)
    await stack.add(NOTIFIER)

    async with api.events(after=0) as events:
        assert [event["text"] for event in await events.until("turn")] == [*texts, "Sent."]
        assert events.last_id == 41


async def test_a_delegation_waits_for_a_service_that_is_away(stack, model):
    api = await stack.start(delegate_timeout=0.5)
    await api.create("dmd")
    await stack.stop(RESEARCH)
    model.script("interaction", use(delegate("dmd", "Kept")))

    assert "cannot be reached" in (await api.ask("Go"))["message"]
    await stack.add(RESEARCH)
    assert await eventually(api.relays) == ["Agent dmd reports: Kept"]


async def test_at_its_memory_limit_redis_refuses_only_new_work(api, model, redis, pubmed):
    await api.create("dmd", "spare")
    pubmed.add(1, "A paper")
    model.script("interaction", use(delegate("dmd"), gate=(gate := Gate())))
    model.script("dmd", use(tool("search_sources", query="x")), say("Found [PMID:1]"))
    turn = await api.begin("Accepted", id="accepted")
    await gate.reached.wait()
    await redis.config_set("maxmemory", 1)
    try:
        assert (await api.ask("Refused", expect=507))["error"]["code"] == "storage_full"
        assert await api.begin("Accepted", id="accepted") == turn
        gate.open()
        assert (await api.finish(turn))["message"] == "Found [PMID:1]"
        await api.request("DELETE", "/agents/spare", 204)
    finally:
        await redis.config_set("maxmemory", 0)


async def test_a_script_runs_though_redis_forgets_it_again_just_after_it_is_loaded(
    stack, model, redis, monkeypatch
):
    send = PipelinedRedis.execute_command

    async def forgetful(client, name, *args, **options):
        if name == "EVALSHA":
            await redis.script_flush()  # As a restart does.
        return await send(client, name, *args, **options)

    api = await stack.start()
    monkeypatch.setattr(PipelinedRedis, "execute_command", forgetful)
    await api.create("dmd")
    model.script("interaction", use(delegate("dmd", "Kept")))

    assert (await api.ask("Go"))["message"] == "Kept"
    async with api.events(after=0) as events:
        assert [event["text"] for event in await events.until("turn")] == ["Kept"]


async def test_data_from_a_later_release_is_left_alone(stack, redis):
    await redis.set("ra:format", 99)
    with pytest.raises(Exception, match="format 99"):
        await stack.add(RESEARCH)
    assert await redis.keys() == ["ra:format"]


async def test_storage_grows_evenly_and_finished_work_leaves_nothing_behind(stack, model, redis):
    api = await stack.start(context_tokens=2000)
    model.otherwise["summary"] = say("So far")
    sent = 0

    async def bytes_after(turns):
        nonlocal sent
        for sent in range(sent + 1, turns + 1):  # noqa: B020
            await api.ask(f"Message {sent:04} " + "x" * 200)
        return sum([await redis.memory_usage(key, samples=0) or 0 for key in await redis.keys()])

    early, late = await bytes_after(100), await bytes_after(400)
    assert (late - early) / 300 < 1.25 * early / 100

    async def idle():
        return not await redis.exists("ia:agenda")

    await eventually(idle)
    assert not [key for key in await redis.keys() if "outbox" in key or "mailbox" in key]
    assert not await redis.hexists("ia:agent:default/interaction:state", "holder")

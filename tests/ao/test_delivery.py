"""A write runs at most once, and its outcome says what is known."""

import asyncio
import json
import signal

import pytest

from rounds.stack.servers import free_port
from rounds_shared.ao import client
from tests.support.ao import DROP, NODE, PROCESS, answer, read_item, tags
from tests.support.api import eventually
from tests.support.model import Gate

AO = "ao-messenger"


async def send(api, expect=200, **more):
    return await api.post("/ao/send", expect, **{"processId": PROCESS, "tags": tags(A="1")} | more)


async def test_an_id_is_one_write_at_any_replica_and_after_a_restart(stack, network, mode):
    api = await stack.start()
    await stack.add(AO)
    first, *others = await asyncio.gather(*(send(api, id="once") for _ in range(8)))
    api = await stack.restart()
    assert [*others, await send(api, id="once")] == [first] * 8
    assert [read_item(raw).id for raw in network.posted] == [first["messageId"]]
    assert (await send(api, 409, id="once", data="other"))["error"]["code"] == "id_conflict"
    assert (await send(api.workspace("other"), id="once"))["messageId"] != first["messageId"]


@pytest.mark.parametrize(
    "trouble",
    [
        DROP,
        "silence",
        answer(502, "<html>Bad gateway</html>"),
        answer(500, '{"error": "Rate limit exceeded"}'),
        answer(500, '{"error": "Process scheduler not found"}'),
        answer(307, Location="/moved"),
    ],
)
async def test_legacy_posts_the_same_bytes_again(stack, network, trouble):
    api = await stack.start(ao_timeout=1.5)
    network.script("post", Gate() if trouble == "silence" else trouble)
    assert (await send(api))["result"] == "pong"
    assert (len(network.posted), len(set(network.posted)), len(network.ran)) == (2, 1, 1)


async def test_legacy_says_not_sent_only_if_no_post_can_have_arrived(api, network):
    unlisted = answer(500, '{"error": "Process is not whitelisted"}')
    for steps, status, said in [
        ([unlisted], "not_sent", "ROUNDS_AO_MODE=mainnet"),
        ([answer(500, "Error: invalid data item")], "not_sent", "invalid data item"),
        ([answer(429)] * 6, "not_sent", "429"),
        ([answer(500, "Oops")] * 6, "unknown", "Oops"),
        ([DROP, unlisted], "unknown", "may have been delivered"),
        ([answer(307, Location="http://[")], "unknown", "see its log"),
    ]:
        network.posted.clear()
        network.script("post", *steps)
        reply = await send(api)
        assert (reply["success"], reply["status"], said in reply["error"]) == (False, status, True)
        assert network.posted == network.posted[:1] * len(steps)
        known = read_item(network.posted[0]).id if status == "unknown" else None
        assert (reply.get("messageId"), reply["tags"]) == (known, tags(A="1"))


async def test_mainnet_posts_again_only_after_a_refusal(stack, network):
    api = await stack.start(ao_mode="mainnet", ao_timeout=1)
    for step, status, posts in [
        (DROP, "unknown", 1),
        (Gate(), "unknown", 1),
        (answer(500, "Its body is kept"), "unknown", 1),
        (answer(200, "{}"), "unknown", 1),
        (answer(402, "Insufficient funds"), "not_sent", 1),
        (answer(429), "done", 2),
    ]:
        network.posted.clear()
        network.script("post", step)
        assert (await send(api))["status"] == status
        assert network.posted == network.posted[:1] * posts


async def test_a_network_that_is_down_is_not_sent_and_its_url_stays_secret(stack, mode):
    url = f"http://user:hunter2@127.0.0.1:{free_port()}/hunter2"
    api = await stack.start(ao_url=url, ao_mu_url=url)
    reply = await send(api)
    assert (reply["status"], "cannot be reached" in reply["error"]) == ("not_sent", True)
    assert "hunter2" not in json.dumps([reply, await api.get("/ao/wallet")])


async def test_a_stale_scheduler_is_named(stack, network):
    api = await stack.start(ao_scheduler=NODE)
    network.script("post", answer(500, 'Could not find \\"Scheduler-Location\\" owner'))
    assert f"{NODE} (ROUNDS_AO_SCHEDULER)" in (await api.post("/ao/spawn"))["error"]


async def test_a_late_result_is_waited_for_then_pending_then_readable(stack, network, mode):
    api = await stack.start(ao_timeout=1)
    network.script("result", answer(202, "{}"), answer(404), answer(200, "null"), answer(502))
    assert (await send(api))["result"] == "pong"

    for step in (answer(503, "Replaying"), Gate()):
        network.always["result"] = step
        late = await send(api)
        assert (late["status"], late["messageId"]) == ("pending", network.ran[-1].id)
        assert late["message"].startswith("Message delivered, result pending")
    network.always.clear()
    read = await api.post("/ao/result", processId=PROCESS, messageId=late["messageId"])
    assert (read["result"], len(network.posted)) == ("pong", 3)
    assert {"legacy": late["messageId"], "mainnet": "results=3"}[mode] in network.requests[-1][1]


async def test_a_result_that_cannot_be_read_names_the_unit_and_the_status(api, network):
    for step, said in [
        (answer(200, "<html>Log in</html>"), "(CU) answered 200: an HTML page"),
        (answer(403, "No"), "(CU) answered 403: No"),
        (answer(200, " " * (16 * 2**20 + 1)), "(CU) sent over 16 MB"),
    ]:
        network.script("result", step)
        reply = await send(api)
        assert (reply["status"], reply["messageId"]) == ("unread", network.ran[-1].id)
        assert said in reply["error"]


@pytest.mark.parametrize(
    ("mode", "status", "posts"),
    [
        ("legacy", "done", 2),
        ("mainnet", "unknown", 1),
    ],
    indirect=["mode"],
)
async def test_after_kill_9_the_write_has_run_once(stack, network, mode, status, posts):
    api = await stack.start(without=[AO])
    doomed = await stack.spawn(AO)
    network.script("post", gate := Gate())
    sending = asyncio.create_task(send(api))
    await gate.reached.wait()
    doomed.kill()
    await stack.add(AO)

    reply = await sending
    assert [(status, item.id) for item in network.ran] == [(reply["status"], reply["messageId"])]
    assert network.posted == network.posted[:1] * posts


async def test_a_worker_that_wakes_late_posts_nothing(stack, network):
    api = await stack.start(without=[AO], ao_mode="mainnet")
    sleeper = await stack.spawn(AO)
    network.script("address", gate := Gate())  # The last thing that a spawn needs before signing.
    first = asyncio.create_task(api.post("/ao/spawn", id="once"))
    await gate.reached.wait()
    sleeper.send_signal(signal.SIGSTOP)
    gate.open()
    await stack.add(AO)
    await eventually(lambda: asyncio.sleep(0, network.ran))
    sleeper.send_signal(signal.SIGCONT)

    assert (await first)["processId"] == PROCESS
    await asyncio.sleep(0.5)
    assert len(network.posted) == 1


async def test_a_write_outlives_a_caller_that_gave_up(stack, network, monkeypatch):
    monkeypatch.setattr(client, "PATIENCE_SECONDS", 0)
    api = await stack.start(ao_mode="mainnet")
    network.script("result", gate := Gate())
    sending = asyncio.create_task(send(api, id="once"))
    await gate.reached.wait()
    await stack.stop(AO)
    assert (await sending)["status"] == "unknown"
    read = await api.post("/ao/read", processId=PROCESS, tags=tags(A="1"))
    assert "ao-messenger service is not answering" in read["error"]

    await stack.add(AO)
    assert ((await send(api, id="once"))["result"], len(network.ran)) == ("pong", 1)

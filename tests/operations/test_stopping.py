"""Replicas that are replaced while requests are under way."""

import asyncio

from rounds.stack.run import PACKAGES
from tests.support.model import Gate, delegate, say, tool, use
from tests.support.stack import GATEWAY, INTERACTION, RESEARCH


async def test_a_rolling_restart_fails_no_request(stack, model):
    # With so long a lease, only a hand-over can move a turn.
    gateways = [await stack.start(lease_seconds=3600, drain_seconds=20)]

    def slowly(call):
        def reply(body):
            asyncio.get_running_loop().call_later(0.1, (gate := Gate()).open)
            last = body["messages"][-1]
            return use(call, gate=gate) if last["role"] == "user" else say("Done", gate=gate)

        return reply

    model.otherwise["interaction"] = slowly(delegate("dmd"))
    model.otherwise["dmd"] = slowly(tool("write_file", path="a.md", content="A"))
    replaced = asyncio.Event()

    async def client(workspace):
        await gateways[-1].workspace(workspace).create("dmd")
        count = 0
        while not replaced.is_set():
            count += 1
            turn = await gateways[-1].workspace(workspace).ask("Go")
            assert (turn["message"], turn["files"][0]["version"]) == ("Done", count)
        return count

    async with asyncio.TaskGroup() as group:
        clients = [group.create_task(client(f"w{number}")) for number in range(6)]
        for service in PACKAGES:
            # As a load balancer would, clients turn to a new gateway before the old one stops.
            gateways += filter(None, [await stack.add(service)])
            await asyncio.sleep(0.25)
            await stack.stop_oldest(service)
        replaced.set()

    for number, done in enumerate(clients):
        api = gateways[-1].workspace(f"w{number}")
        assert len(await api.history()) == len(await api.history("dmd")) == 4 * done.result()


async def test_a_wait_that_outlasts_a_stopping_gateway_goes_on_at_another(stack, model):
    api = await stack.start(drain_seconds=0)
    model.script("interaction", say("Late", gate=(gate := Gate())))
    waiting = asyncio.create_task(api.ask("Go", expect=202))
    await gate.reached.wait()
    await stack.stop(GATEWAY)
    turn, api = await waiting, await stack.add(GATEWAY)
    gate.open()

    assert (await api.finish(turn["id"]))["message"] == "Late"


async def test_a_request_that_outlasts_a_stopping_gateway_is_told_to_try_again(stack, pubmed):
    api = await stack.start(drain_seconds=0)
    pubmed.upcoming.append(gate := Gate())
    searching = asyncio.create_task(api.get("/search", 503, q="paper"))
    await gate.reached.wait()
    await stack.stop(GATEWAY)

    assert "send the request again" in (await searching)["error"]["message"]


async def test_a_stopping_service_answers_the_request_in_hand(stack, pubmed):
    api = await stack.start(without=[INTERACTION], drain_seconds=20)
    pubmed.add(1, "A paper")
    pubmed.upcoming.append(gate := Gate())
    searching = asyncio.create_task(api.get("/search", q="paper"))
    await gate.reached.wait()
    asyncio.get_running_loop().call_later(0.3, gate.open)
    await stack.stop(RESEARCH)

    assert [record["id"] for record in (await searching)["records"]] == ["PMID:1"]

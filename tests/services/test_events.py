"""The event stream."""

import asyncio

import aiohttp
import pytest

from rounds_notifier import feed
from tests.support.api import eventually
from tests.support.model import Gate, say, tool, use
from tests.support.stack import GATEWAY


async def test_a_dropped_stream_resumes_at_another_gateway_with_each_event_once(stack, model):
    one = await stack.start()
    other = await stack.add(GATEWAY)
    gates = [Gate(), Gate()]
    model.script(
        "interaction",
        use(tool("send_message", message="One"), gate=gates[0]),
        use(tool("send_message", message="Two"), gate=gates[1]),
        say("End"),
    )
    async with one.events() as events:
        await one.begin("Go")
        await events.frame()
    gates[0].open()
    async with other.events(events.last_id) as events:
        heard = await events.until("message")
    gates[1].open()
    async with one.events(events.last_id) as events:
        heard += await events.until("turn")
    async with other.events(events.last_id) as events:
        await other.ask("Next")
        heard += await events.until("turn")

    assert [event["text"] for event in heard] == ["One", "Two", "End", "Next"]


async def test_tokens_are_live_only(api, model):
    answer = "A long answer that streams in pieces.\n\ndata: and stays text"
    model.script("interaction", say(answer))
    async with api.events() as events:
        await events.frame()
        await api.workspace("elsewhere").begin("Not for this workspace")
        await api.workspace("elsewhere").ask("Nor this")
        model.script("interaction", say(answer))
        await api.ask("Go")
        *deltas, turn = await events.until("turn", keep=["delta"])
    assert "".join(delta["text"] for delta in deltas) == turn["text"] == answer
    async with api.events(after=0) as events:
        assert len(await events.until("turn", keep=["delta"])) == 1


async def test_a_cursor_that_the_feed_does_not_hold_gets_a_reset(api, monkeypatch):
    monkeypatch.setattr(feed, "MOST_EVENTS", 2)
    async with api.events() as events:
        for text in "abcd":
            await api.ask(text)
            await events.until("turn")

    for cursor, first in [(1, "reset"), (2, "turn"), (99, "reset")]:
        async with api.events(after=cursor) as events:
            heard = await events.until("turn")
        assert (heard[0]["event"], heard[-1]["text"]) == (first, "c")


async def test_a_listener_that_stops_reading_is_dropped_and_delays_no_other(
    api, model, redis, monkeypatch
):
    monkeypatch.setattr("rounds_gateway.routes.events.STALL_SECONDS", 0.2)
    model.script(
        "interaction", use(*(tool("send_message", message="x" * 90_000) for _ in range(150)))
    )

    async def all_stored():
        return await redis.llen("nf:feed:default") == 151

    async with api.events() as stalled:
        await api.ask("Go")
        await eventually(all_stored)
        async with api.events(after=150) as events:
            assert len(await events.until("turn")) == 1
        await asyncio.sleep(1)
        with pytest.raises(aiohttp.ClientPayloadError):
            await asyncio.wait_for(stalled.drain(), 20)

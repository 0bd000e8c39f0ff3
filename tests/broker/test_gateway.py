"""The gateway alone, with the test in the place of the services behind it."""

import asyncio

import pytest

from tests.broker import contract
from tests.broker.peer import PARCEL, encoded

TURN = {"id": "first", "agent": "interaction", "status": "done", "message": "Good morning"}
STEP = {"kind": "step", "agent": "scout", "turn": "t", "channel": "direct", "text": "Searching"}


@pytest.fixture
async def api(stack):
    return (await stack.add("tool-gateway")).workspace("w")


@pytest.fixture
async def answered(api, peer):
    """Posts a message. Gives what the gateway asked, and what it made of the reply."""

    async def answered(reply, expect=200, headers=None):
        posting = asyncio.create_task(api.ask("Hello", id="first", expect=expect))
        asked, inbox = await peer.take("interaction-agent.message")
        await peer.client.publish(inbox, encoded(reply), headers=headers)
        return asked, await posting

    await peer.listen("interaction-agent.message")
    return answered


async def test_a_message_becomes_a_request_and_its_reply_the_response(answered):
    asked, turn = await answered({"result": TURN | {"later": 1}, "later": 1})
    assert (asked["workspace"], asked["id"], asked["message"]) == ("w", "first", "Hello")
    assert turn.items() >= TURN.items()

    problem = {"message": "Too many", "type": "invalid_request_error", "code": "mailbox_full"}
    _, refusal = await answered({"error": problem}, expect=429)
    assert refusal["error"].items() >= problem.items()


async def test_a_reply_that_breaks_the_contract_is_not_blamed_on_the_client(answered):
    for reply in (b"not JSON", {}, {"result": TURN | {"status": 7}}):
        _, refusal = await answered(reply, expect=500)
        assert refusal["error"]["type"] == "server_error"
    _, turn = await answered({"result": TURN})
    assert turn["status"] == "done"


async def test_a_stream_outlasts_bad_publishes(api, peer):
    async def empty_feed(request):
        contract.checked(request.subject, request.data)
        await request.respond(encoded({"result": {"after": 0, "events": []}}))

    await peer.client.subscribe("rounds.v1.notifier.feed", cb=empty_feed)
    await peer.client.flush()
    async with api.events() as events:
        assert (await peer.next("listening"))["workspace"] == "w"
        for topic in contract.TOPICS:
            for body, _ in contract.breaches(topic):
                await peer.publish(topic, body)
            await peer.publish(topic, {}, {PARCEL: "d" * 32})
        await peer.publish("live", {"workspace": "other", "event": STEP | {"text": "Not ours"}})
        await peer.publish("live", {"workspace": "w", "event": STEP})
        assert [event["text"] for event in await events.until("step")] == ["Searching"]

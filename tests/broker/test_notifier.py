"""The notifier alone, with the test in the place of the agents and the gateway."""

import pytest

from tests.broker.peer import sender


@pytest.fixture(autouse=True)
async def alone(stack):
    await stack.add("notifier")


def event(text):
    return {"kind": "message", "agent": "scout", "turn": "t", "channel": "direct", "text": text}


async def feed(peer, **fields):
    return [event["text"] for event in (await peer.ask("notifier.feed", **fields))["events"]]


async def test_events_are_kept_once_and_in_order(peer):
    one, two, three = map(event, ["one", "two", "three"])
    assert await peer.send_letters("event", sender(), 2, two) == 0
    assert await peer.send_letters("event", sender(), 1, one) == 1
    assert await peer.send_letters("event", sender(), 3, three) == 1
    assert await peer.send_letters("event", sender(), 1, one, two, three) == 3
    assert await peer.send_letters("event", sender(), 2, two) == 3
    assert await peer.send_letters("event", sender("another"), 1, one) == 1

    assert await feed(peer, after=0) == ["one", "two", "three", "one"]
    assert await feed(peer, after=3) == ["one"]
    assert await feed(peer, after=0, workspace="other") == []
    assert (await peer.next("feed"))["workspace"] == "w"


async def test_letters_with_one_bad_body_are_neither_kept_nor_confirmed(peer):
    bodies = [event("dropped"), event("wrong") | {"kind": "unheard of"}]
    await peer.publish("event", {"sender": sender(), "first": 1, "bodies": bodies})
    assert await peer.send_letters("event", sender(), 1, event("kept") | {"later": 1}) == 1
    assert await feed(peer, after=0) == ["kept"]


async def test_there_are_no_channels_unless_configured(peer):
    assert await peer.ask("notifier.channels") == {"channels": []}

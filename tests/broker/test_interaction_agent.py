"""interaction-agent alone, with the test in the place of research-agent and the notifier."""

import pytest

from tests.broker.peer import ORIGIN, PARCEL, sender
from tests.support.model import Gate, delegate, say, tool, use

ME = {"agent": "interaction"}
HELLO = {**ME, "id": "first", "origin": ORIGIN, "message": "Hello", "wait": 4}


@pytest.fixture(autouse=True)
async def alone(stack):
    await stack.add("interaction-agent")


async def said(peer):
    return [m["content"] for m in (await peer.ask("interaction-agent.history", **ME))["messages"]]


async def test_a_repeated_message_is_one_turn(peer, model):
    model.script("interaction", say("Good morning"))
    turn = await peer.ask("interaction-agent.message", **HELLO)

    assert (turn["status"], turn["message"]) == ("done", "Good morning")
    assert await peer.ask("interaction-agent.message", **HELLO) == turn
    assert await peer.ask("interaction-agent.turn", **ME, id="first") == turn
    other = HELLO | {"message": "Other words"}
    assert await peer.refusal("interaction-agent.message", **other) == "id_conflict"
    assert await said(peer) == ["Hello", "Good morning"]


async def test_a_cancel_may_overtake_its_message(peer, model):
    await peer.ask("interaction-agent.cancel", **ME, id="first")
    assert (await peer.ask("interaction-agent.message", **HELLO))["status"] == "cancelled"
    assert not model.requests


async def test_a_question_stays_open(peer, model):
    model.script("interaction", use(tool("send_message", message="Adults?", is_question=True)))
    assert (await peer.ask("interaction-agent.message", **HELLO))["status"] == "waiting"
    [question] = (await peer.ask("interaction-agent.questions"))["questions"]
    assert question["text"] == "Adults?"


async def test_a_delegation_and_its_cancel_keep_to_the_contract(peer, model):
    await peer.listen("research-agent.message")
    model.script("interaction", use(delegate("scout", "Look")), say("Never said", gate=Gate()))
    await peer.ask("interaction-agent.message", **HELLO | {"wait": 0})
    asked = await peer.next("research-agent.message")
    assert (asked["agent"], asked["message"], asked["origin"]) == ("scout", "Look", ORIGIN)

    await peer.ask("interaction-agent.cancel", **ME, id="first")
    [control] = (await peer.next("control"))["bodies"]
    assert control["cancel"] == {"workspace": "w", "agent": "scout", "id": asked["id"]}


async def test_relays_are_taken_once_and_in_order(peer):
    one, two, three = ({"origin": ORIGIN, "note": note} for note in ("one", "two", "three"))
    assert await peer.send_letters("relay", sender(), 2, two) == 0
    assert await peer.send_letters("relay", sender(), 1, one) == 1
    assert await peer.send_letters("relay", sender(), 3, three) == 1
    assert await peer.send_letters("relay", sender(), 1, one, two, three) == 3
    assert await peer.send_letters("relay", sender(), 2, two) == 3
    # An agent that was deleted and made again counts from 1.
    assert await peer.send_letters("relay", sender(incarnation="b" * 32), 1, one) == 1

    notes = ["one", "two", "three", "one"]
    assert await said(peer) == [f"Agent scout reports: {note}" for note in notes]


async def test_an_event_is_published_until_it_is_confirmed(peer):
    await peer.ask("interaction-agent.message", **HELLO)
    letters = await peer.next("event")
    assert (letters["first"], letters["bodies"][0]["kind"]) == (1, "turn")
    confirmation = {"sender": letters["sender"], "route": "event"}
    await peer.publish("confirm.interaction-agent", confirmation | {"through": 0})
    assert await peer.next("event") == letters

    for through in (1, 1, 0):
        await peer.publish("confirm.interaction-agent", confirmation | {"through": through})
    await peer.ask("interaction-agent.message", **HELLO | {"id": "second"})
    while (later := await peer.next("event")) == letters:
        pass
    assert (later["first"], len(later["bodies"])) == (2, 1)


async def test_a_request_may_come_as_a_parcel(peer, stack):
    parcel = peer.leave_parcel({"workspace": "w", **HELLO})
    reply = await peer.request("interaction-agent.message", {}, {PARCEL: parcel})
    assert reply["result"]["message"] == "Hello"
    assert not (stack.files / ".parcels" / parcel).exists()

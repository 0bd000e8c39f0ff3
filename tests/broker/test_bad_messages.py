"""Every subject in the contract, a new one too, is sent what it should never get."""

import asyncio
import logging

import pytest

from tests.broker import contract
from tests.broker.peer import ORIGIN, PARCEL, encoded, sender

SERVICES = ["interaction-agent", "research-agent", "notifier", "ao-messenger"]
MALFORMED_PARCELS = ["../kept", "..", "a//b", "/", "x" * 5000]
SECRET = "words that no error may repeat"


@pytest.fixture(params=SERVICES)
async def service(request, stack, peer, network, capfd, caplog):
    """One service alone, which must still work afterwards and have met no error of its own."""
    # A given wallet that is not there: none is made, which would take seconds.
    await stack.add(request.param, ao_wallet="absent.json", ao_timeout=0.1, sources="library")
    yield request.param
    await SOUND[request.param](peer)
    assert [record for record in caplog.records if record.levelno >= logging.ERROR] == []
    assert "Traceback" not in "".join(capfd.readouterr())


async def _takes_a_turn(peer, service="interaction-agent", agent="interaction"):
    message = {"agent": agent, "id": "first", "origin": ORIGIN, "message": "Hello", "wait": 4}
    assert (await peer.ask(f"{service}.message", **message))["message"] == "Hello"


async def _makes_an_agent(peer):
    await peer.ask("research-agent.create", key="k", name="scout", description="")
    await _takes_a_turn(peer, "research-agent", "scout")


async def _keeps_an_event(peer):
    event = {"kind": "message", "agent": "scout", "turn": "t", "channel": "direct", "text": "Hi"}
    assert await peer.send_letters("event", sender(), 1, event) == 1


async def _keeps_a_proposal(peer):
    await peer.ask("ao-messenger.propose", agent="a", key="k", turn="t", write={"kind": "spawn"})
    assert len((await peer.ask("ao-messenger.approvals"))["approvals"]) == 1


SOUND = dict(
    zip(SERVICES, [_takes_a_turn, _makes_an_agent, _keeps_an_event, _keeps_a_proposal], strict=True)
)


async def stored(redis):
    return {key: await redis.type(key) for key in await redis.keys()}


async def test_a_request_that_breaks_the_contract_is_refused_and_stores_nothing(
    service, peer, redis
):
    before = await stored(redis)
    for subject in contract.queries(service):
        for body, field in contract.breaches(subject):
            error = (await peer.request(subject, body))["error"]
            assert error, (subject, body)
            assert error["code"] == "invalid_request", (subject, body)
            assert (error["param"] or "").partition(".")[0] == (field or ""), (subject, body)
        assert SECRET not in str(await peer.request(subject, SECRET.encode()))
    assert await stored(redis) == before


async def test_unknown_fields_and_headers_are_ignored(service, peer):
    async def ask(subject):
        newer = contract.example(subject) | {"from_a_later_release": {"any": [1]}}
        reply = await peer.request(subject, newer, {"later": "1", "traceparent": "garbled"})
        # It may name an agent that is not there, but it was understood.
        if error := reply["error"]:
            assert (error["details"], subject) == ([], subject)
            assert error["code"] not in ("internal_error", "unavailable"), subject

    await asyncio.gather(*map(ask, contract.queries(service)))


async def test_a_parcel_that_is_missing_or_malformed_is_refused(service, peer, stack):
    peer.leave_parcel(b"{}", "another")
    (stack.files / "kept").write_text("{}")
    for subject in contract.queries(service):
        for parcel in ["d" * 32, peer.leave_parcel(b"not JSON"), *MALFORMED_PARCELS]:
            error = (await peer.request(subject, b"{}", {PARCEL: parcel}))["error"]
            assert error, (subject, parcel)
            assert error["code"] != "internal_error", (subject, parcel)
    assert (stack.files / "kept").exists()


async def test_what_cannot_be_answered_does_no_harm(service, peer):
    """Bad publishes, and requests that name no subject for the reply."""
    for subject in [*contract.TOPICS, *contract.queries(service)]:
        for body, _ in contract.breaches(subject):
            await peer.publish(subject, body)
        for parcel in ["d" * 32, *MALFORMED_PARCELS]:
            await peer.publish(subject, b"{}", {PARCEL: parcel})
    await peer.publish(f"{service}.ping", encoded({}))
    assert await peer.ask(f"{service}.ping") == {}

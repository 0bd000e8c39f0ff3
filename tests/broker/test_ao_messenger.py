"""ao-messenger alone, on a scripted network."""

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from rounds_ao.keys import jwk
from tests.support.ao import PROCESS, tags

PING = {"processId": PROCESS, "tags": tags(Action="Ping")}
WRITE = {"kind": "send", **PING}


@pytest.fixture(scope="module")
def wallet():
    return jwk.dump(rsa.generate_private_key(65537, 4096).private_numbers()).decode()


@pytest.fixture(autouse=True)
async def alone(stack, wallet):
    await stack.add("ao-messenger", ao_wallet=wallet, ao_mode="legacy")


async def test_a_repeated_write_is_sent_once_and_can_be_read(peer, network):
    delivery = await peer.ask("ao-messenger.submit", id="one", write=WRITE)

    assert delivery["status"] == "done"
    assert await peer.ask("ao-messenger.submit", id="one", write=WRITE) == delivery
    other = WRITE | {"data": "other"}
    assert await peer.refusal("ao-messenger.submit", id="one", write=other) == "id_conflict"
    assert await peer.next("ao-settled") == {"name": "direct/one"}
    [item] = network.ran
    assert (await peer.ask("ao-messenger.identity"))["address"] == item.owner
    result = await peer.ask("ao-messenger.result", processId=PROCESS, messageId=item.id)
    assert "pong" in result["answer"]
    assert "pong" in (await peer.ask("ao-messenger.dry-run", **PING))["answer"]
    assert (await peer.ask("ao-messenger.messages", processId=PROCESS))["count"] == 0


async def test_a_proposal_waits_for_the_first_decision(peer, network):
    proposal = {"agent": "scout", "key": "k", "turn": "t", "write": WRITE}
    approval = await peer.ask("ao-messenger.propose", **proposal)
    assert await peer.ask("ao-messenger.propose", **proposal) == approval
    assert await peer.ask("ao-messenger.approvals") == {"approvals": [approval]}

    yes, no = ({"id": approval["id"], "approve": approve} for approve in (True, False))
    assert await peer.refusal("ao-messenger.decide", **yes, workspace="other") == "not_found"
    assert await peer.refusal("ao-messenger.decide", **yes | {"approve": 1}) == "invalid_request"
    assert network.posted == []

    for _ in range(2):
        assert (await peer.ask("ao-messenger.decide", **yes))["delivery"]["status"] == "done"
    assert await peer.refusal("ao-messenger.decide", **no) == "already_answered"
    assert len(network.posted) == 1

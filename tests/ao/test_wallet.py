import asyncio
import json
import stat

import pytest

from rounds_ao.items import Signer
from rounds_ao.keys import jwk, seed
from tests.support.ao import PROCESS, tags

AO = "ao-messenger"


async def address(api):
    return (await api.get("/ao/wallet"))["address"]


async def test_nothing_is_made_or_contacted_until_it_is_used(stack, network):
    api = await stack.start(ao_wallet=None, ao_mode="mainnet", ao_tools=True)
    await api.ask("Hello")
    assert await api.get("/approvals") == {"approvals": []}
    assert (network.requests, (stack.settings["data"] / "ao").exists()) == ([], False)


async def test_racing_replicas_make_one_private_wallet_and_keep_it(stack, network, tmp_path):
    api = await stack.start(ao_wallet=None)
    await stack.add(AO)
    await stack.add(AO)
    await asyncio.gather(*(api.post("/ao/spawn") for _ in range(12)))
    (file,) = (stack.settings["data"] / "ao").iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    made = await address(await stack.restart())
    assert [item.owner for item in network.ran] == [made] * 12

    on_another_host = await stack.restart(data=tmp_path / "elsewhere")
    refusal = await on_another_host.post("/ao/spawn")
    assert (refusal["status"], made in refusal["error"]) == ("not_sent", True)
    assert not (tmp_path / "elsewhere" / "ao").exists()


async def test_a_seed_phrase_gives_the_javascript_tools_address(stack, monkeypatch):
    monkeypatch.setenv("SEED_PHRASE", "abandon " * 11 + " about\n")
    api = await stack.start(ao_wallet=None)
    deriving = asyncio.create_task(address(api))
    await asyncio.sleep(0.05)
    assert (await api.post("/ao/read", processId=PROCESS, tags=tags(a="b")))["success"]
    assert not deriving.done()

    assert await deriving == "l55sI4sCbT9d9AV6WKz2DQpnW4Ld0EcBAZv-CMv_HAQ"
    (file,) = (stack.settings["data"] / "ao").iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_prime_that_cannot_serve_is_replaced(key, monkeypatch):
    p, q = sorted([key.private_numbers().p, key.private_numbers().q], reverse=True)
    unfit = (p // 65537 + 1) * 65537 + 1
    drawn = iter([3, unfit, p, q])
    monkeypatch.setattr(seed, "_next_prime", lambda *_: next(drawn))
    assert seed.derive(b"seed").public_numbers.n == p * q


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig") + b"\r\n",
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(text).encode(),
    ],
)
def test_a_key_is_read_however_it_was_saved(key, saved):
    loaded = jwk.load(saved(jwk.dump(key.private_numbers()).decode()))
    assert Signer(loaded).address == Signer(key).address


async def test_a_bad_key_is_refused_without_being_shown(stack, key, tmp_path, network, capfd):
    fields, file = json.loads(jwk.dump(key.private_numbers())), tmp_path / "key.json"
    api = await stack.start(ao_wallet=str(file))
    assert "No such file" in (await api.post("/ao/spawn"))["error"]
    for content, why in [
        (json.dumps(fields)[:-30], "is not JSON"),
        (json.dumps([fields]), "not a private RSA JWK"),
        (json.dumps({"n": fields["n"], "e": "AQAB"}), "not a private RSA JWK"),
        (json.dumps(fields | {"n": fields["p"]}), "not an Arweave key"),
        (json.dumps(fields | {"p": fields["dp"]}), "is damaged"),
    ]:
        file.write_text(content)
        error = (await api.post("/ao/spawn"))["error"]
        assert why in error
        assert not any(fields[name][:12] in error for name in ("d", "p", "q", "dp"))
    assert network.requests == []

    assert await address(await stack.restart(ao_wallet=json.dumps(fields))) == Signer(key).address
    assert fields["d"][:12] not in "".join(capfd.readouterr())


async def test_a_folder_that_cannot_hold_the_wallet_is_named(stack):
    api = await stack.start(ao_wallet=None)
    (stack.settings["data"] / "ao").write_text("In the way")
    assert (
        "cannot be made in the data folder: File exists" in (await api.post("/ao/spawn"))["error"]
    )

"""The legacy mode on a real network, with real AOS, on loopback."""

import hashlib
import json
import subprocess

import pytest

from tests.support.ao import NODE, tags
from tests.support.public_data import ROOT

FOLDER = ROOT / ".venv" / "local-ao"
pytestmark = pytest.mark.skipif(
    not (FOLDER / "node_modules").is_dir(), reason="no AO network: run scripts/install-local-ao"
)


@pytest.fixture(scope="module")
def local():
    command = ["node", "--experimental-wasm-memory64", "start.mjs"]
    with subprocess.Popen(command, cwd=FOLDER, stdout=subprocess.PIPE) as network:
        try:
            yield json.loads(network.stdout.readline())
        finally:
            network.kill()


async def test_a_reports_hash_is_stamped_read_and_found(stack, mcp, local):
    await stack.start(**local)
    digest = hashlib.sha256(b"A report").hexdigest()
    async with mcp() as call:
        at = {"processId": (await call("spawnProcess"))["processId"]}
        await call("evalProcess", **at, code=(ROOT / "examples" / "timestamps.lua").read_text())
        lookup, stamp = (tags(Action=action, Hash=digest) for action in ("Lookup", "Stamp"))
        assert (await call("readAOProcess", **at, tags=lookup))["result"] is False

        sent = [await call("sendAOMessage", **at, tags=stamp) for _ in range(3)]
        ids = [reply["messageId"] for reply in sent]
        assert [reply["result"]["message"] for reply in sent] == [ids[0]] * 3
        assert (await call("readAOProcess", **at, tags=lookup))["result"] == sent[0]["result"]
        assert (await call("readAOResult", **at, messageId=ids[1]))["result"] == sent[0]["result"]
        assert "Only the owner" in (await call("readAOProcess", **at, tags=stamp))["error"]

        async def page(**more):
            found = await call("queryAOProcessMessages", **at, action="Stamp", **more)
            return [t["id"] for t in found["result"]["transactions"]], found["result"]["pageInfo"]

        newest, info = await page(first=2)
        oldest, info = await page(first=2, after=info["endCursor"])
        assert (newest + oldest, info["hasNextPage"]) == (ids[::-1], False)
        assert (await page(last=1, before=info["startCursor"]))[0] == [ids[1]]
        assert (await page(sort="HEIGHT_ASC"))[0] == ids

        assert (await call("evalProcess", **at, code="return 1 + 1"))["result"] == 2
        error = (await call("evalProcess", **at, code="error('boom')"))["error"]
        assert ("boom" in error, "\x1b" in error) == (True, False)


async def test_a_process_that_distrusts_the_network_is_a_failure(stack, local):
    api = await stack.start(**local | {"ao_authority": NODE})
    process = (await api.post("/ao/spawn"))["processId"]
    reply = await api.post("/ao/eval", processId=process, code="return 1")
    assert (reply["success"], "not trusted" in reply["error"]) == (False, True)

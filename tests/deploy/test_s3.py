"""Files on S3, with services that share no folder."""

import asyncio
import os
from urllib.parse import quote

import pytest

from rounds.stack.servers import free_port
from tests.support.model import say, tool, use
from tests.support.s3 import FILES_URL, needs_weed, seaweed
from tests.support.stack import RESEARCH

pytestmark = needs_weed

NOTE = "# Steroids\n\nPrednisone prolonged walking in Duchenne muscular dystrophy."


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with seaweed(tmp_path_factory.mktemp("seaweed")) as running:
        yield running


@pytest.fixture
def s3(server, stack, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    stack.settings["files_url"] = FILES_URL
    yield server
    server.store.delete(server.paths())
    assert not stack.files.exists()


async def write(api, model, agent, path, content):
    """Gives the tool's result."""
    model.script(agent, use(tool("write_file", path=path, content=content)), say("Written"))
    assert (await api.ask("Write", agent))["status"] == "done"
    return (await api.said("tool", agent))[-1]


async def test_every_version_is_kept_until_its_agent_is_deleted(s3, stack, model):
    api = await stack.start()
    await api.create("scout", "scout_2")
    path = "notes/größe & 100% #1.txt"
    for content in ("first", "second"):
        await write(api, model, "scout", path, content)
    await write(api, model, "scout_2", "kept.txt", "kept")

    address = f"/agents/scout/files/{quote(path)}"
    assert [await api.get(address, version=1), await api.get(address)] == ["first", "second"]
    assert s3.store.get(f"default/memory/research-agent/scout/{path}").bytes() == b"second"
    assert len(s3.paths("default/versions/scout")) == 2

    await api.request("DELETE", "/agents/scout", 204)
    assert [key for key in s3.paths() if "/scout/" in key] == []
    assert await api.get("/agents/scout_2/files/kept.txt") == "kept"


async def test_each_replica_builds_its_own_index_of_the_library(s3, stack, tmp_path):
    api = await stack.start(without=[RESEARCH])
    for name in ("one", "two"):
        await stack.add(RESEARCH, data=tmp_path / name)
    # Large enough to be sent in parts.
    papers = (
        f"TY  - JOUR\nTI  - Duchenne {n}\nAB  - {'word ' * 20_000}\nER  - \n" for n in range(60)
    )
    assert (await api.upload("".join(papers), "papers.ris"))["added"] == 60
    assert (await api.upload(NOTE, "note.md"))["added"] == 1

    # Each request goes to either replica.
    for _ in range(30):
        assert (await api.get("/library", q="Duchenne", limit=1))["total"] == 61
    assert all(list((tmp_path / name).glob("index/*.sqlite")) for name in ("one", "two"))
    assert s3.paths(".parcels") == []


async def test_what_is_too_large_for_nats_travels_by_s3(s3, stack, model):
    api = await stack.start()
    await api.create("scout")
    await write(api, model, "scout", "long.txt", content := "x" * 1_100_000)
    assert await api.get("/agents/scout/files/long.txt") == content
    assert s3.paths(".parcels") == []


@pytest.mark.parametrize("fault", ["wrong key", "down"])
async def test_a_store_that_fails_is_named_and_nothing_is_lost(s3, stack, model, fault):
    api = await stack.start()
    await api.create("scout")
    await write(api, model, "scout", "a.txt", "first")

    with pytest.MonkeyPatch.context() as patch:
        if fault == "wrong key":
            patch.setenv("AWS_SECRET_ACCESS_KEY", "not the key")
        elif fault == "down":
            patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
        api = await stack.restart()
        assert (await write(api, model, "scout", "a.txt", "lost")).startswith("File store error")
        reading, uploading = api.get("/agents/scout/files/a.txt", 500), api.upload(NOTE, "a", 500)
        for refusal in await asyncio.gather(reading, uploading):
            assert refusal["error"]["code"] == "storage_failed"
            assert "not the key" not in str(refusal)

    api = await stack.restart()
    assert await api.get("/agents/scout/files/a.txt") == "first"

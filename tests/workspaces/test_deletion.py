"""What is deleted is gone: from Redis, the file store and every replica's index."""

import asyncio
import threading
from contextlib import suppress
from pathlib import Path

from rounds_research import holdings
from rounds_research.files.shelf import Shelf
from rounds_research.library import library as batches
from rounds_research.library.index import Index
from tests.support.api import eventually
from tests.support.model import Gate, delegate, say, tool, use
from tests.support.stack import RESEARCH
from tests.support.workspaces import (
    MARKER,
    backup_of,
    everything_in,
    library,
    restore,
    traces_of,
    use_everything,
)

# Counters and settings of the whole installation.
SHARED = ("format", "fence", "created", "address")


async def test_a_deleted_workspace_leaves_no_trace_and_its_neighbours_are_untouched(
    api, stack, model, pubmed, redis, released
):
    # Each of these names begins with the deleted one, or is that of one of its agents.
    doomed, data = api.workspace("wa"), stack.settings["data"]
    for neighbour in ("wa.rd", "gout"):
        await restore(api.workspace(neighbour), released)
    files = set(stack.files.rglob("*"))
    before = await everything_in(redis)
    await use_everything(doomed, model, pubmed)
    await doomed.request("DELETE", "", 204)

    after = await everything_in(redis)
    added = {key for key in after.keys() - before.keys() if key.partition(":")[2] not in SHARED}
    assert [key for key in added if not key.startswith(("gw:tried:", "ra:pace:"))] == []
    assert {key: after[key] for key in before} == before
    assert set(stack.files.rglob("*")) == files
    for neighbour in ("wa.rd", "gout"):
        await api.workspace(neighbour).request("DELETE", "", 204)
    assert await traces_of(MARKER, redis, data) == []
    assert list((data / "index").iterdir()) == []
    await doomed.assert_sound()

    async def rewritten():
        folder = Path((await redis.config_get("dir"))["dir"])  # Absent if it is in a container.
        with suppress(FileNotFoundError):
            return not any(MARKER.encode() in log.read_bytes() for log in folder.glob("*/*.aof"))

    await eventually(rewritten)


async def test_every_replica_drops_its_index_even_one_that_was_down(stack, redis, tmp_path):
    stack.settings["files_url"] = (tmp_path / "store").as_uri()
    api = await stack.start(without=[RESEARCH])
    reused = api.workspace("reused")
    await stack.add(RESEARCH, data=tmp_path / "down")
    for workspace in (api, reused):
        await workspace.upload(library(*range(1, 50)))
    await stack.stop(RESEARCH)
    for name in ("one", "two"):
        await stack.add(RESEARCH, data=tmp_path / name)

    async def indexed():
        await api.get("/library")
        return len(list(tmp_path.glob("*/index/64*.sqlite"))) == 3

    async def only_left_in(*folders):
        traces = await traces_of(MARKER, redis, tmp_path)
        return {trace.partition("/")[0] for trace in traces} == set(folders)

    await eventually(indexed)
    for workspace in (api, reused):
        await workspace.request("DELETE", "", 204)
    await reused.upload('{"title": "Something else"}')
    await eventually(lambda: only_left_in("down"))
    await stack.add(RESEARCH, data=tmp_path / "down")
    await eventually(only_left_in)


async def test_a_turn_a_watch_and_an_import_under_way_are_stopped(
    api, stack, model, pubmed, redis, monkeypatch
):
    api = api.workspace(MARKER)
    await api.create("gout")
    pubmed.add(1, MARKER)
    pubmed.upcoming.extend(searches := [Gate(), Gate()])
    await api.post("/agents/gout/watches", 201, query=MARKER, sources=["pubmed"])
    model.script("interaction", use(delegate("gout")))
    model.script("gout", use(tool("search_sources", query=MARKER)))
    await api.begin(MARKER)
    await asyncio.gather(*(search.reached.wait() for search in searches))

    monkeypatch.setattr(batches, "BATCH_BYTES", 100)
    apply, indexing, go_on = Index.apply, threading.Event(), threading.Event()

    def slowly(*arguments):
        indexing.set()
        go_on.wait(10)
        apply(*arguments)

    monkeypatch.setattr(Index, "apply", slowly)
    upload = asyncio.create_task(api.upload(library(*range(1, 99)), expect=404))
    await asyncio.to_thread(indexing.wait)
    deletion = asyncio.create_task(api.request("DELETE", "", 204))
    assert "deleted during the import" in (await upload)["error"]["message"]
    go_on.set()
    await deletion
    await asyncio.gather(*(search.dropped.wait() for search in searches))
    assert await traces_of(MARKER, redis, stack.settings["data"]) == []


async def test_a_deletion_that_a_service_cuts_off_says_so_and_can_be_repeated(
    api, stack, released, redis, monkeypatch
):
    async def dies(*_):
        raise RuntimeError("Killed")

    await restore(api, released)
    with monkeypatch.context() as patch:
        patch.setattr(Shelf, "repair", dies)
        patch.setattr(holdings.ResearchHoldings, "_own_objects", dies)
        await api.request("DELETE", "/agents/gout", 500)
        assert "delete it again" in (await api.request("DELETE", "", 500))["error"]["message"]
    await redis.config_set("maxmemory", 1)
    try:
        await api.request("DELETE", "", 204)
        assert (await restore(api, released, 507))["code"] == "storage_full"
    finally:
        await redis.config_set("maxmemory", 0)
    await api.request("DELETE", "", 404)
    assert await traces_of(MARKER, redis, stack.settings["data"]) == []


async def test_a_deleted_agent_leaves_only_what_it_told_the_workspace(
    api, stack, model, pubmed, redis
):
    await use_everything(api, model, pubmed)
    model.script("gout", say("Never sent", gate=(gate := Gate())))
    await api.begin("Go", "gout")
    await gate.reached.wait()
    await api.request("DELETE", "/agents/gout", 204)
    await backup_of(api)  # Its last letters have arrived.

    stored = await everything_in(redis)
    assert [key for key in stored if "gout" in key or key.startswith("ao:write")] == []
    naming_it = {key for key, value in stored.items() if "gout" in str(value)}
    theirs = ("ia:agent:default/interaction:", "nf:feed:", "nf:heard:", "ra:ledger:")
    assert [key for key in naming_it if not key.startswith(theirs)] == []
    assert [path for path in stack.files.rglob("*") if "gout" in path.parts[-4:]] == []
    assert await api.get("/approvals") == {"approvals": []}


async def test_on_a_disk_that_ignores_case_a_namesake_keeps_its_files(api, stack, released):
    await restore(ward := api.workspace("ward"), released)
    (stack.files / "Ward").symlink_to("ward")
    await api.workspace("Ward").upload(library(5))
    await api.workspace("Ward").request("DELETE", "", 204)
    assert len(list(stack.files.glob("ward/library/*"))) == 1
    await backup_of(ward)

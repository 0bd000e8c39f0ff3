"""A full disk or Redis: new work is refused with the reason, and nothing accepted is lost."""

import asyncio
import json
import tempfile

import pytest
from redis.asyncio import Redis

from rounds.stack import programs, servers, state
from rounds_contracts import limits
from rounds_gateway import backend
from tests.command.conftest import Command
from tests.limits.seeding import PAPER, seed
from tests.support.api import Api, eventually
from tests.support.model import Gate, delegate, say, tool, use

CHAT = {"model": "rounds", "messages": [{"role": "user", "content": "Hi"}]}
KEY = "a-key-whose-requests-are-counted-in-redis"
CLAIM = "It had 120 boys. [PMID:1]"


async def call(api, method, path, **options):
    async with api.session.request(method, api.url + path, **options) as response:
        return response.status, await response.text()


def files_in(disk):
    return {path for path in (disk.folder / "files").rglob("*") if path.is_file()}


def assert_full(refusal, reason):
    assert refusal["error"]["code"] == "storage_full"
    assert reason in refusal["error"]["message"]


async def test_past_maxmemory_everything_can_be_read_and_deleted_but_no_work_added(
    stack, model, redis
):
    api = await stack.start()
    known = await seed(api, model, ao=False)
    watch = f"/agents/dmd/watches/{known['watch']}"
    await api.post(f"{watch}/run")
    await redis.config_set("maxmemory", 1)
    try:
        for path, body in {
            "/message": {"message": "An answer", "reply_to": known["reply_to"]},
            "/agents": {"name": "new"},
            "/agents/dmd/trigger": {"message": "Go"},
            "/agents/dmd/ignored": {"ids": ["PMID:1"]},
            f"{watch}/run": {},
            "/library": PAPER,
        }.items():
            assert_full(await api.post(path, 507, **body), "memory limit")
        assert (await call(api, "POST", "/v1/chat/completions", json=CHAT))[0] == 507
        for path in ("/messages", "/agents/dmd/files/a.md", "/search?q=gout", "/approvals"):
            await api.get(path)
        for path in ("/ready", "/v1/sessions", "/v1/sessions/s"):
            assert (await call(api, "GET", path))[0] == 200, path
        async with api.session.get(f"{api.base}/backup") as backup:
            assert backup.status == 200
        assert (await call(api, "DELETE", "/v1/sessions/s"))[0] == 200
        for path in (watch, "/agents/dmd", ""):
            await api.request("DELETE", path, 204)
    finally:
        await redis.config_set("maxmemory", 0)
    assert (await api.ask("Again"))["status"] == "done"


async def test_deleting_an_agent_makes_room_in_redis(api, redis):
    await api.create("large")
    await redis.config_set("maxmemory", (await redis.info("memory"))["used_memory"] + 3 * 2**20)
    try:
        path, accepted = "/agents/interaction/default/agents/large/message", 0
        while (reply := await call(api, "POST", path, json={"message": "x" * 50_000}))[0] == 200:
            accepted += 1
        assert reply[0] == 507
        assert len(await api.said("assistant", "large")) == accepted > 0
        await api.request("DELETE", "/agents/large", 204)

        async def has_room():
            return (await call(api, "POST", "/v1/chat/completions", json=CHAT))[0] == 200

        await eventually(has_room)
    finally:
        await redis.config_set("maxmemory", 0)


async def test_a_full_data_folder_refuses_files_and_keeps_those_it_has(disk, stack, model):
    api = await stack.start(data=disk.folder)
    known = await seed(api, model, ao=False)
    # A run that was still reading the library would free some room when it ended.
    await api.post(f"/agents/dmd/watches/{known['watch']}/run")
    await api.create("large")
    model.script("large", use(tool("write_file", path="a.md", content="x" * 500_000)))
    await api.ask("Go", "large")
    rewrite = tool("write_file", path="a.md", content="Second")
    model.script("dmd", use(rewrite, gate=(gate := Gate())), say(CLAIM))
    turn = await api.begin("Go", "dmd")
    await gate.reached.wait()
    stored = files_in(disk)
    disk.fill()
    gate.open()

    ended = await api.finish(turn, "dmd")
    assert (ended["message"], ended["files"]) == (CLAIM, [])
    assert "disk that holds the file store is full" in (await api.said("tool", "dmd"))[-1]
    assert_full(await api.upload("A note", expect=507), "disk")
    assert (await api.get("/agents/dmd/files/a.md")).startswith(CLAIM)
    assert (await api.get("/library", q="gout"))["total"] == 1
    assert files_in(disk) == stored

    await api.request("DELETE", "/agents/large", 204)
    model.script("dmd", use(rewrite))
    assert (await api.ask("Again", "dmd"))["files"][0]["version"] == 2
    assert (await api.upload("A note"))["added"] == 1


async def test_readers_of_a_library_on_a_full_disk_take_turns(disk, stack):
    api = await stack.start(data=disk.folder)
    await api.upload(json.dumps(PAPER))
    disk.fill()
    pages = await asyncio.gather(*(api.get("/library", q="gout") for _ in range(40)))
    assert [page["total"] for page in pages] == [1] * 40


async def test_an_import_that_fills_the_disk_part_way_can_be_repeated(disk, stack):
    api = await stack.start(data=disk.folder)
    papers = [{"pmid": n, "title": f"T{n}", "abstract": f"w{n} " * 200} for n in range(1, 201)]
    content = "\n".join(map(json.dumps, papers))
    # No room for the upload; then for the copy that is read; then for the index.
    for copies in (0.5, 1.5, 2.5):
        disk.fill(leaving=int(len(content) * copies))
        assert_full(await api.upload(content, expect=507), "disk")
    disk.clear()
    report = await api.upload(content)
    assert report["added"] + report["duplicates"] == (await api.get("/library"))["total"] == 200


async def test_a_backup_and_a_restore_say_when_the_gateways_disk_is_full(disk, api, monkeypatch):
    await api.create("dmd")
    monkeypatch.setattr(tempfile, "tempdir", str(disk.folder))
    disk.fill()
    assert_full(await api.get("/backup", 507), "TMPDIR")
    assert_full(await api.request("POST", "/restore", 507, data=bytes(2**16)), "TMPDIR")


@pytest.fixture
def own_redis(disk):
    server = servers.redis(programs.obtain([programs.REDIS])[programs.REDIS], disk.folder)
    server.start()
    yield server
    server.stop()


async def begin_delegated(api, model):
    await api.create("dmd")
    model.script("interaction", use(delegate("dmd")))
    # Longer than what is left of a block that Redis's log has already.
    model.otherwise["dmd"] = say("x" * 70_000, gate=(gate := Gate()))
    turn = await api.begin("Accepted")
    await gate.reached.wait()
    return turn, gate


async def test_a_redis_that_exits_on_a_full_disk_has_lost_nothing(
    disk, own_redis, stack, model, monkeypatch
):
    # A waiter that misses its signal while Redis restarts asks again after this long.
    monkeypatch.setattr(limits, "HOLD_SECONDS", 0.3)
    api = await stack.start(redis_url=own_redis.url)
    turn, gate = await begin_delegated(api, model)
    disk.fill()
    gate.open()
    await asyncio.to_thread(own_redis.process.wait, 30)

    with monkeypatch.context() as impatient:
        impatient.setattr(backend, "PATIENCE_SECONDS", 0)
        impatient.setattr(backend.Backend.ask, "__defaults__", (0.2,))
        refusal = await api.ask("Unanswered", id="again", expect=503)
    assert "Redis" in refusal["error"]["message"]
    disk.clear()
    await asyncio.to_thread(own_redis.start)
    assert (await api.finish(turn))["message"] == "x" * 70_000
    await api.ask("Unanswered", id="again")
    assert await api.said("user") == ["Accepted", "Unanswered"]


async def test_a_redis_that_syncs_each_second_refuses_writes_on_a_full_disk(
    disk, own_redis, stack, model
):
    api = await stack.start(redis_url=own_redis.url, lease_seconds=1, api_keys=f"{KEY}=*")
    api.session.headers["Authorization"] = f"Bearer {KEY}"
    turn, gate = await begin_delegated(api, model)
    async with Redis.from_url(own_redis.url) as redis:
        await redis.config_set("appendfsync", "everysec")
        disk.fill()
        await redis.set("more", bytes(70_000))
    gate.open()

    assert_full(await api.ask("Refused", expect=507), "Redis cannot write to its disk")
    assert (await api.get(f"/turns/{turn}", wait=0.5))["status"] == "working"
    disk.clear()
    assert (await api.finish(turn))["message"] == "x" * 70_000
    assert await api.said("user") == ["Accepted"]


async def test_the_embedded_stack_refuses_new_work_while_it_can_still_finish_and_delete(
    disk, stack, api, model
):
    embedded = {"nats_url": None, "redis_url": None, "data": disk.folder, "port": "0"}
    rounds = Command(stack.settings | embedded)
    process = await rounds.start("up")
    try:
        assert b"is running" in await process.stderr.readline()
        api = Api(api.session, state.read(disk.folder).url)
        await api.create("spare")
        turn, gate = await begin_delegated(api, model)
        disk.fill(leaving=2**20)
        assert b"disk nearly full" in await process.stderr.readline()

        assert_full(await api.ask("Refused", expect=507), "disk is nearly full")
        gate.open()
        assert (await api.finish(turn))["message"] == "x" * 70_000
        await api.request("DELETE", "/agents/spare", 204)
        disk.clear()
        assert b"disk has room" in await process.stderr.readline()
        assert (await api.ask("Again"))["status"] == "done"
    finally:
        process.terminate()
        await process.communicate()

"""A workspace moves whole, and goes on working."""

import asyncio
import re

from aiohttp import web
from typer.testing import CliRunner

from rounds.main import app
from rounds.stack import background
from rounds_contracts import workspaces
from rounds_contracts.errors import Code, RoundsError
from rounds_gateway import moving
from rounds_notifier import courier
from rounds_shared.workspaces import tables
from tests.support.api import eventually
from tests.support.loopback import serving
from tests.support.model import Gate, delegate, say, tool, use
from tests.support.stack import as_environment
from tests.support.workspaces import (
    MARKER,
    backup_of,
    everything_in,
    library,
    restore,
    traces_of,
    use_everything,
)

REPORT = "/agents/gout/files/reports/Sjögren.md"
# All that a backup leaves out on purpose, as "key field".
NOT_MOVED = re.compile(
    r".*:heard\b.*|.*:state (incarnation|made_by|sent:\w+)|ra:import:.*|ra:library:W:owners .*"
    r"|ao:write:.* holder|.*:state (base|tokens)=0"
)


async def stored_for(workspace, redis):
    """Every value under a key that names the workspace, whichever feature made it."""
    stored = {}
    for key, value in (await everything_in(redis)).items():
        if workspace in key:
            for field, part in value.items() if isinstance(value, dict) else [("", value)]:
                name = f"{key} {field}".replace(workspace, "W")
                if not any(map(NOT_MOVED.fullmatch, (name, f"{name}={part}"))):
                    stored[name] = str(part).replace(f'"{workspace}"', "W").replace("/ward/", "/W/")
    return {name: value.replace("/copy/", "/W/") for name, value in stored.items()}


async def as_users_see_it(api):
    paths = ["/agents", "/questions", "/approvals", "/library", "/turns/first", "/messages"]
    paths += [f"/agents/gout/{name}" for name in ("messages", "files", "watches", "export")]
    return [await api.get(path) for path in [*paths, REPORT, f"{REPORT}?version=1"]]


async def test_all_that_any_feature_stores_is_moved_and_goes_on_working(
    api, stack, model, pubmed, redis, network, monkeypatch
):
    monkeypatch.setattr(workspaces, "PAGE_ROWS", 7)
    monkeypatch.setattr(tables, "AT_ONCE", 3)
    ward, copy = api.workspace("ward"), api.workspace("copy")
    watch = await use_everything(ward, model, pubmed)
    backup, asked = await backup_of(ward), sum(map(len, model.requests.values()))
    assert (await restore(copy, backup))["workspace"] == "ward"

    assert await stored_for("copy", redis) == await stored_for("ward", redis)
    assert await as_users_see_it(copy) == await as_users_see_it(ward)
    assert await redis.zscore("ra:agenda", f"alarm copy/gout/{watch}") == await redis.zscore(
        "ra:agenda", f"alarm ward/gout/{watch}"
    )
    readable = stack.files / "copy/memory/research-agent/gout/reports/Sjögren.md"
    assert readable.read_bytes().decode() == await copy.get(REPORT)
    assert (await copy.ask(f"Is {MARKER} safe?", id="first"))["status"] == "waiting"
    assert (sum(map(len, model.requests.values())), len(network.ran)) == (asked, 1)

    pubmed.add(8, "A new trial")
    assert (await copy.post(f"/agents/gout/watches/{watch}/run"))["new"] == ["PMID:8"]
    question = next(
        q for q in (await copy.get("/questions"))["questions"] if q["agent"] == "asthma"
    )
    assert (await copy.ask("Yes", reply_to=question["id"]))["status"] == "done"
    await copy.assert_sound()
    await copy.create("later")
    assert list(await copy.agents()) == ["gout", "asthma", "later"]
    await backup_of(copy)  # It waits for every letter, so none is stuck.
    assert sum("A new trial" in text for text in await copy.relays()) >= 1
    assert sum(f"Held {MARKER}" in text for text in await copy.relays()) == 1


async def test_a_backup_of_format_1_restores_and_its_write_still_needs_approval(
    api, released, network, redis
):
    await restore(api, released)
    assert (await api.said("user"))[0] == f"Is {MARKER} safe?"
    assert (await api.get(REPORT, version=1)).startswith(f"{MARKER} [PMID:7]")
    assert (await api.get("/library", q="flares"))["total"] == 2
    assert len((await api.get("/questions"))["questions"]) == 2
    [approval] = (await api.get("/approvals"))["approvals"]
    [sent] = [key[-16:] for key in await redis.keys("ao:write:*") if approval["id"] not in key]
    assert (await api.post(f"/approvals/{sent}", approve=True))["outcome"]["result"] == "pong"
    assert network.requests == []
    decided = await api.post(f"/approvals/{approval['id']}", approve=True)
    assert "which is no longer set" in str(decided)  # It was proposed for another network.
    await api.assert_sound()


async def test_a_backup_waits_for_quiet_and_starts_again_after_a_change(api, model, monkeypatch):
    await backup_of(api, 404)
    await api.create("gout")
    model.script("interaction", use(delegate("gout")))
    note = tool("message_to_interaction_agent", message="News")
    model.script("gout", use(note), say("Found", gate=(gate := Gate())))
    await api.begin("Go")
    await gate.reached.wait()
    refusal = await backup_of(api, 409, wait=0)
    assert "interaction is working on a turn" in refusal["message"]

    ask, late = moving.Mover._ask, ["Late"]

    async def interrupted(self, query, request):
        if query is workspaces.KEEPERS["research-agent"].read and late:
            model.script("interaction", use(delegate("gout", "Late")))
            await api.ask(late.pop())
        return await ask(self, query, request)

    monkeypatch.setattr(moving.Mover, "_ask", interrupted)
    waiting = asyncio.create_task(backup_of(api))
    gate.open()
    await restore(copy := api.workspace("copy"), await waiting)
    for agent in (None, "gout"):
        assert "Late" in await copy.said("user", agent)
        assert await copy.history(agent) == await api.history(agent)


async def test_an_older_backup_meets_no_stale_cache_and_sends_no_old_news(
    stack, model, monkeypatch
):
    monkeypatch.setattr(courier, "FIRST_PAUSE", 0.05)
    got, status = asyncio.Queue(), [200]

    async def hook(request):
        if status[0] == 200:
            got.put_nowait((await request.json())["message"])
        return web.Response(status=status[0])

    async def tell(news):
        model.script("gout", use(tool("message_to_interaction_agent", message=news)))
        await api.ask("Go", "gout")

    async def failing():
        return (await api.get("/channels"))["channels"][0]["error"]

    async with serving(hook) as url:
        api = await stack.start(notify_urls=url.replace("http", "json"))
        await api.create("gout")
        await api.upload(library(1))
        await tell("Old")
        backup = await backup_of(api)
        assert await got.get() == "Old"
        status[0] = 500
        await api.upload(library(2))
        await tell("Forgotten")
        await eventually(failing)
        await api.ask("Forgotten too")

        assert "rounds delete" in (await restore(api, backup, 409))["message"]
        await api.request("DELETE", "", 204)
        status[0] = 200
        await restore(api, backup)
        await tell("New")
        assert await got.get() == "New"
    await api.ask("What is new?")
    assert "Forgotten" not in model.last_seen("interaction") + model.last_seen("gout")
    assert await api.relays() == ["Agent gout reports: Old", "Agent gout reports: New"]
    assert (await api.get("/library"))["total"] == 1
    assert (await api.get("/channels"))["channels"][0]["lost"] == 0


async def test_a_restore_that_is_cut_off_at_any_step_can_be_repeated(
    api, stack, released, redis, monkeypatch
):
    insist, cut = moving._insist, {}

    async def failing(bus, query, request):
        if (query.service, getattr(request, "step", query.verb)) == cut.get("at"):
            raise RoundsError(Code.UNAVAILABLE, "Gone.")
        return await insist(bus, query, request)

    monkeypatch.setattr(moving, "_insist", failing)
    for step in ("stage-rows", "verify", "commit", "resume", "end"):
        target = api.workspace(f"at-{step}")
        cut["at"] = ("research-agent", step)
        await restore(target, released, 503)
        if step in ("stage-rows", "verify"):
            assert not await redis.keys(f"*at-{step}*")
        else:
            assert "restore" in (await backup_of(target, 409, wait=0))["message"]
        cut.clear()
        await restore(target, released)
        await restore(target, released, 409)
        assert list(await target.agents()) == ["gout", "asthma"]
        assert await target.history() == await api.workspace("at-stage-rows").history()
        assert f"alarm at-{step}/gout/" in str(await redis.zrange("ra:agenda", 0, -1))


async def test_a_message_during_a_restore_is_never_overwritten(api, released, redis, monkeypatch):
    advance = moving._Attempt.advance

    async def overtaken(self, step, services):
        if step == "commit":
            await api.ask("First")
        await advance(self, step, services)

    monkeypatch.setattr(moving._Attempt, "advance", overtaken)
    await restore(api, released, 409)
    assert (await api.said("user"), await api.agents()) == (["First"], {})
    assert not await redis.keys("*staged*")


async def test_the_commands_keep_files_private_and_ask_before_deleting(
    api, stack, released, redis, tmp_path, monkeypatch
):
    monkeypatch.setattr(background, "gateway", lambda _: api.url)

    async def rounds(*arguments, code=0, typed=None):
        options = {"env": as_environment(stack.settings), "input": typed}
        result = await asyncio.to_thread(CliRunner().invoke, app, [*map(str, arguments)], **options)
        assert result.exit_code == code, result.output
        return result.output

    (folder := tmp_path / "backups").mkdir()
    assert "holds nothing" in await rounds("backup", folder, code=1)
    assert list(folder.iterdir()) == []
    (old := tmp_path / "old.zip").write_bytes(released)
    assert "Restored workspace clinic" in await rounds("restore", old)
    assert "--force" in await rounds("backup", old, "-w", "clinic", code=1)
    assert old.read_bytes() == released
    await rounds("backup", folder, "-w", "clinic")
    [saved] = folder.iterdir()
    assert saved.stat().st_mode & 0o777 == 0o600
    for name, cause in (("-", "a pipe"), (f"{folder}/absent/", "no folder")):
        assert cause in await rounds("backup", name, "-w", "clinic", code=1)
    (link := tmp_path / "latest.zip").symlink_to(old)
    await rounds("backup", link, "-w", "clinic", "--force")
    assert (link.is_symlink(), old.read_bytes() == released) == (True, False)
    await rounds("restore", saved, "-w", "copy")

    await rounds("delete", code=2)
    assert "holds nothing" in await rounds("delete", "-w", "cpoy", "--yes", code=1)
    assert "(gout, asthma)" in await rounds("delete", "-w", "copy", typed="n\n", code=1)
    await rounds("delete", "-w", "copy", "--agent", "Gout", typed="y\n")
    assert "not found" in await rounds("delete", "-w", "copy", "--agent", "", "--yes", code=1)
    assert list(await api.workspace("copy").agents()) == ["asthma"]
    for workspace in ("copy", "clinic"):
        await rounds("delete", "-w", workspace, "--yes")
    assert await traces_of(MARKER, redis, stack.settings["data"]) == []

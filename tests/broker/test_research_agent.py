"""research-agent alone, with the test in the place of the gateway and interaction-agent."""

import pytest

from tests.broker.peer import ORIGIN, sender
from tests.support.model import say, tool, use

SCOUT = {"agent": "scout"}
LOOK = {**SCOUT, "id": "first", "origin": ORIGIN, "message": "Look", "wait": 4}
FINDING = "Prednisone prolonged walking in Duchenne muscular dystrophy."


@pytest.fixture
async def ask(stack, peer):
    async def ask(verb, **fields):
        return await peer.ask(f"research-agent.{verb}", **fields)

    await stack.add("research-agent")
    await ask("create", key="k", name="Scout", description="Looks")
    return ask


async def test_agents_are_made_once_and_deleted(ask, peer):
    again = {"name": "Scout", "description": "Looks"}
    assert await ask("create", key="k", **again) == {"agent_id": "scout"}
    assert await peer.refusal("research-agent.create", key="other", **again) == "agent_exists"
    assert [agent["id"] for agent in (await ask("list"))["agents"]] == ["scout"]

    await ask("delete", **SCOUT)
    assert await ask("list") == {"agents": []}
    assert await peer.refusal("research-agent.message", **LOOK) == "not_found"


async def test_a_turn_leaves_a_history_a_file_and_its_sources(ask, model, pubmed):
    pubmed.add(101, "Prednisone", FINDING)
    cited = f"{FINDING} [PMID:101]"
    model.script(
        "scout",
        use(tool("search_sources", query="prednisone")),
        use(tool("write_file", path="report.md", content=cited)),
        say(cited),
    )
    turn = await ask("message", **LOOK)

    assert [source["id"] for source in turn["sources"]] == ["PMID:101"]
    assert await ask("message", **LOOK) == await ask("turn", **SCOUT, id="first") == turn
    assert await ask("cancel", **SCOUT, id="first") == turn
    assert (await ask("history", **SCOUT))["total"] == 6
    assert await ask("questions") == {"questions": []}
    assert [file["path"] for file in (await ask("files", **SCOUT))["files"]] == ["report.md"]
    assert cited in (await ask("file", **SCOUT, path="report.md"))["content"]
    assert (await ask("source", id="PMID:101"))["abstract"] == FINDING
    assert "TY  - " in (await ask("export", **SCOUT, format="ris"))["content"]
    assert (await ask("check", text=cited))["claims"][0]["verdict"] == "quoted"
    [failure] = (await ask("review", text="It cures all [PMID:7]."))["failures"]
    assert failure["verdict"] == "unknown_source"


async def test_a_reply_too_large_for_nats_is_a_parcel(ask, model):
    content = "x" * 1_100_000
    model.script("scout", use(tool("write_file", path="long.txt", content=content)), say("Done"))
    await ask("message", **LOOK | {"wait": 0})
    while (await ask("turn", **SCOUT, id="first", wait=4))["status"] == "working":
        pass
    assert (await ask("file", **SCOUT, path="long.txt"))["content"] == content


async def test_a_repeated_import_adds_once(ask, peer):
    upload = {"parcel": peer.leave_parcel(f"# Steroids\n\n{FINDING}".encode()), "filename": "a.md"}
    while not (report := (await ask("import", **upload))["report"]):
        pass

    assert report["added"] == 1
    assert (await ask("import", **upload))["report"] == report
    [record] = (await ask("library"))["records"]
    [found] = (await ask("search", query="prednisone", sources=["library"]))["records"]
    assert found["id"] == record["id"]


async def test_a_watch_reports_what_is_new_and_not_ignored(ask, pubmed):
    watch = await ask("watch", **SCOUT, spec={"query": "prednisone", "sources": ["pubmed"]})
    await ask("run", **SCOUT, id=watch["id"])  # The first run only notes what there is.
    pubmed.add(101, "Prednisone", FINDING)
    pubmed.add(102, "Deflazacort", "It is another steroid.")
    await ask("ignore", **SCOUT, ids=["PMID:102"])

    assert (await ask("run", **SCOUT, id=watch["id"]))["new"] == ["PMID:101"]
    assert [found["id"] for found in (await ask("watches"))["watches"]] == [watch["id"]]
    await ask("unwatch", **SCOUT, id=watch["id"])
    assert await ask("watches") == {"watches": []}


async def test_controls_may_be_repeated_or_come_early(ask, peer, model):
    parent = sender("interaction", service="interaction-agent")
    cancel = {"cancel": {"workspace": "w", **SCOUT, "id": "first"}}
    detach = {"detach": {"workspace": "w", **LOOK, "id": "second", "wait": 0, "relayed": True}}
    nobody = {"cancel": {"workspace": "w", "agent": "nobody", "id": "first"}}

    assert await peer.send_letters("control", parent, 2, nobody, detach) == 3
    assert await peer.send_letters("control", parent, 1, cancel, nobody, detach) == 3

    assert (await ask("message", **LOOK))["status"] == "cancelled"
    letters = await peer.next("relay")
    assert [relay["outcome"]["id"] for relay in letters["bodies"]] == ["second"]
    assert len(model.requests["scout"]) == 1

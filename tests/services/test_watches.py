"""Watches: what a run finds, what the user hears, and when."""

import asyncio
import json
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from rounds_research.watches import finding
from tests.support import sources
from tests.support.api import eventually
from tests.support.loopback import serving
from tests.support.model import Gate, say, tool, use
from tests.support.public_data import DATA, needs_data
from tests.support.registry import Registry
from tests.support.stack import INTERACTION, RESEARCH

A, B, C = (f"NCT0000000{number}" for number in (1, 2, 3))
NOTHING = {"new": [], "changed": [], "retracted": []}
REPORT = "/agents/cart/files/reports/findings.md"


@pytest.fixture
async def registry(stack):
    served = Registry()
    async with serving(served.handle) as served.url:
        stack.settings |= {"ctgov_url": served.url, "sources": sources.ALL}
        yield served


class Watch:
    def __init__(self, api, name):
        self.api, self.id, self.path = api, name, f"/agents/cart/watches/{name}"

    async def run(self):
        result = await self.api.post(f"{self.path}/run")
        self.digest, self.failed = result["digest"], result["failed"]
        return {key: result[key] for key in NOTHING}

    async def state(self):
        listed = (await self.api.get("/agents/cart/watches"))["watches"]
        return next(watch for watch in listed if watch["id"] == self.id)


async def watching(api, *names, **spec):
    """A watch whose first run, which starts by itself, is over."""
    if "cart" not in await api.agents():
        await api.create("cart")
    made = await api.post("/agents/cart/watches", 201, query="CAR-T", sources=names, **spec)
    watch = Watch(api, made["id"])

    async def has_run():
        return (await watch.state())["runs"]

    await eventually(has_run)
    return watch


async def make_due(redis, watch, ago):
    key, due = "ra:agent:default/cart:watches", datetime.now(UTC) - ago
    stored = json.loads(await redis.hget(key, watch.id)) | {"next_run": due.isoformat()}
    await redis.hset(key, watch.id, json.dumps(stored))
    await redis.zadd("ra:agenda", {f"alarm default/cart/{watch.id}": due.timestamp() * 1000})


async def test_changes_to_trials_are_told_once_with_the_gravest_first(stack, registry, model):
    registry.set(A, title="Stops <b>", enrollment=10)
    registry.set(B, title="Reports", enrollment=10)
    api = await stack.start()
    watch = await watching(api, "ctgov")
    registry.set(A, last_update_posted="2030-01-01")
    assert await watch.run() == NOTHING
    assert (await api.relays(), dict(model.requests)) == ([], {})

    registry.set(A, status="TERMINATED", why="Toxicity")
    registry.unlisted.add(A)
    registry.set(B, results=True, enrollment=12, phase="PHASE1/PHASE2")
    registry.set(C, title="Starts", enrollment=30)
    result = await watch.run()
    assert result["new"] == [C]
    assert {tuple(change.values()) for change in result["changed"]} == {
        (A, "status", "RECRUITING", "TERMINATED"),
        (B, "results", False, True),
        (B, "enrollment", 10, 12),
        (B, "phase", "PHASE1", "PHASE1/PHASE2"),
    }
    assert watch.digest.split("\n\n") == [
        'News from the watch "CAR-T"',
        f"Trials stopped (1):\n- Now terminated: Stops \\<b> (phase 1; Toxicity) [{A}]",
        f"Results posted (1):\n- Results: Reports (phase 1/2) [{B}]",
        f"New trials (1):\n- Starts (phase 1; recruiting; 30 participants) [{C}]",
        "Minor changes: 1 of phase, 1 of enrolment.",
    ]
    assert await eventually(api.relays) == [f"Agent cart reports: {watch.digest}"]
    assert await watch.run() == NOTHING
    await eventually(lambda: api.said("assistant", "cart"))
    assert "> - Enrolment now 12: Reports" in model.last_seen("cart")
    assert "invented" not in (await api.ask(f"[{C}]"))["message"]


async def test_a_watch_can_be_narrowed_and_a_record_ignored(stack, registry):
    wanted = {"phase": "PHASE3", "ages": ["CHILD"], "country": "Spain"}
    registry.set(A, **wanted)
    registry.set(B, **wanted)
    api = await stack.start()
    narrowing = {"phases": ["III"], "statuses": ["recruiting"], "age_groups": ["child"]}
    watch = await watching(api, "ctgov", countries=["spain"], **narrowing)
    misses = [
        {"phase": "PHASE2"},
        {"status": "COMPLETED"},
        {"ages": ["ADULT"]},
        {"country": "Peru"},
    ]
    for number, miss in enumerate(misses):
        registry.set(f"NCT1000000{number}", **wanted | miss)
    registry.set(C, **wanted)
    registry.set(A, status="SUSPENDED")
    registry.set(B, status="SUSPENDED")
    await api.post("/agents/cart/ignored", 204, ids=[B.lower()])

    result = await watch.run()
    assert (result["new"], [change["id"] for change in result["changed"]]) == ([C], [A])


async def test_a_paper_is_new_once_and_a_preprints_publication_is_an_update(
    stack, registry, pubmed, outside
):
    title = "A long and distinctive title about CAR-T"
    pubmed.add(1, "Old")
    watch = await watching(await stack.start(model="extractive"), "pubmed", "europepmc")
    since = (datetime.now(UTC) - finding.OVERLAP).date()
    assert pubmed.requests[0]["term"] == f'(CAR-T) AND ("{since:%Y/%m/%d}"[crdt] : "3000"[crdt])'
    assert f"FIRST_IDATE:[{since} TO" in outside.requests["europepmc"][0]["query"]

    pubmed.add(2, "In both")
    outside.papers += [sources.paper(2, "In both"), sources.paper("PPR3", title)]
    assert (await watch.run())["new"] == ["PMID:2", "DOI:10.1000/ppr3"]
    pubmed.add(4, title)
    outside.papers.append(sources.paper(4, title))
    published = {
        "id": "PMID:4",
        "field": "published",
        "before": "DOI:10.1000/ppr3",
        "after": "PMID:4",
    }
    assert await watch.run() == NOTHING | {"changed": [published]}
    assert await watch.run() == NOTHING
    pubmed.add(5, title)
    assert (await watch.run())["new"] == ["PMID:5"]


async def test_safety_news_comes_first_and_at_high_priority(
    stack, registry, pubmed, outside, model
):
    outside.labels.append(sources.label(indications_and_usage="For gout."))
    outside.approvals.append(sources.approval())
    for pmid in (1, 2):
        pubmed.add(pmid, f"Paper {pmid}")
    api = await stack.start()
    await api.upload('{"pmid": 2, "title": "Paper 2"}')
    await api.create("cart")
    model.script("cart", use(tool("read_source", id="PMID:1")), say("See [PMID:1]"))
    await api.ask("Go", "cart")
    watch, twin = await watching(api, "openfda"), await watching(api, "ctgov")
    outside.labels[0] = sources.label(indications_and_usage="For  gout", description="New box")
    assert await watch.run() == NOTHING

    outside.labels[0] = sources.label(indications_and_usage="For lupus.", boxed_warning="Death.")
    efficacy = {"submission_type": "SUPPL", "submission_class_code_description": "Efficacy"}
    submissions = outside.approvals[0]["submissions"]
    submissions.append(submissions[0] | efficacy | {"submission_status_date": "20260101"})
    pubmed.add(1, "Paper 1", kind="Retracted Publication")
    kinds = ("ExpressionOfConcernIn", "ErratumIn")
    notices = "".join(f'<CommentsCorrections RefType="{kind}"/>' for kind in kinds)
    listed = f"</Article><CommentsCorrectionsList>{notices}</CommentsCorrectionsList>"
    pubmed.articles["2"] = pubmed.articles["2"].replace("</Article>", listed)
    async with api.events() as events:
        result = await watch.run()
        *_, relay = await events.until("relay")

    assert result["retracted"] == ["PMID:1"]
    fields = {change["field"] for change in result["changed"]}
    assert fields == {"boxed_warning", "indications", "approval", "concerns", "errata"}
    assert (relay["priority"], relay["text"].split("\n")[2]) == ("high", "Safety (3):")
    assert await watch.run() == await twin.run() == NOTHING


async def test_a_run_that_always_crashes_becomes_a_failure_and_loses_no_news(stack, registry):
    api = await stack.start()
    watch = await watching(api, "ctgov", cron="0 0 1 1 *")
    registry.set(A)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(finding, "search", lambda *_: 1 / 0)
        for crashes in (5, 1, 1):
            for _ in range(crashes):
                await api.post(f"{watch.path}/run", 500)
            assert (await watch.run(), watch.failed) == (NOTHING, ["ctgov", "notices"])

    assert "has failed 3 times" in watch.digest
    assert "keeps crashing" in watch.digest
    assert (await watch.run())["new"] == [A]


async def test_a_failing_source_loses_no_news_and_does_not_stay_silent(stack, registry, pubmed):
    api = await stack.start()
    watch = await watching(api, "ctgov", "pubmed", cron="0 0 1 1 *")
    before = await watch.state()
    registry.set(A)
    registry.failing = True
    told = []
    for _ in range(4):
        assert (await watch.run(), watch.failed) == (NOTHING, ["ctgov"])
        told.append(watch.digest)

    state = await watch.state()
    assert (state["failures"], state["last_success"]) == (4, before["last_success"])
    assert state["checked"]["ctgov"] == before["checked"]["ctgov"] < state["checked"]["pubmed"]
    assert datetime.fromisoformat(state["next_run"]) < datetime.now(UTC) + timedelta(hours=3)
    assert [bool(text) for text in told] == [False, False, True, False]
    assert "has failed 3 times" in told[2]
    assert "ClinicalTrials.gov could not be checked" in told[2]
    registry.failing = False
    assert (await watch.run())["new"] == [A]
    assert "works again" in watch.digest


async def test_a_search_too_broad_to_follow_says_so_once(stack, registry, monkeypatch):
    monkeypatch.setitem(finding.MOST, "ctgov", 1)
    registry.set(A)
    registry.set(B)
    api = await stack.start()
    watch = await watching(api, "ctgov")
    assert "may miss news" in (await eventually(api.relays))[0]
    registry.trials = dict(reversed(registry.trials.items()))
    assert (await watch.run(), watch.digest) == (NOTHING, "")


async def test_downtime_is_made_up_by_one_run_on_one_replica(stack, registry, redis):
    api = await stack.start()
    watch = await watching(api, "ctgov", cron="daily")
    await stack.stop(RESEARCH)
    await make_due(redis, watch, timedelta(days=5))
    registry.gate = Gate()
    for _ in range(2):
        await stack.add(RESEARCH)
    assert (await watch.state())["overdue"]
    await asyncio.sleep(2.6)
    registry.gate.open()

    [relay] = await eventually(api.relays)
    assert "was overdue since" in relay
    state = await watch.state()
    assert (state["runs"], state["overdue"]) == (2, False)
    assert datetime.fromisoformat(state["next_run"]) > datetime.now(UTC)


async def test_a_kill_before_or_after_the_news_is_stored_still_gives_one_digest(
    stack, registry, redis
):
    api = await stack.start(without=[RESEARCH], lease_seconds=1, model="extractive")
    doomed = await stack.spawn(RESEARCH)
    watch = await watching(api, "ctgov")
    await stack.stop(INTERACTION)
    registry.set(A)
    registry.gate = Gate()
    await make_due(redis, watch, timedelta())
    await registry.gate.reached.wait()
    doomed.kill()
    registry.gate = None

    doomed = await stack.spawn(RESEARCH)
    await eventually(lambda: redis.keys("ra:outbox:relay/*"))
    doomed.kill()
    await stack.add(RESEARCH)
    await stack.add(INTERACTION)
    await eventually(api.relays)
    assert await watch.run() == NOTHING
    await api.assert_sound()
    assert [A in relay for relay in await api.relays()] == [True]
    assert f"- A trial (phase 1; recruiting) [{A}]" in await api.get(REPORT)


async def test_asking_twice_makes_one_watch_and_bad_ones_are_refused(stack, registry, model, redis):
    api = await stack.start()
    await api.create("cart")
    again = tool(
        "create_watch", query="car-t ", cron="0 9 * * *", timezone="Asia/Tokyo", phases=None
    )
    model.script("cart", use(tool("create_watch", query="CAR-T"), again, tool("list_watches")))
    [made] = json.loads((await api.ask("Go", "cart"))["message"])["watches"]
    assert (made["cron"], len(made["sources"])) == ("0 9 * * *", 4)

    for bad, cause in [
        ({"cron": "often"}, "five fields"),
        ({"cron": "0 0 31 2 *"}, "Invalid cron"),
        ({"timezone": "../Mars"}, "No such time zone"),
        ({"sources": ["google"]}, "No such source"),
        ({"sources": ["library"]}, "other than the library"),
        ({"phases": ["7"]}, "PHASE3"),
    ]:
        refusal = await api.post("/agents/cart/watches", 400, query="x", **bad)
        assert cause in refusal["error"]["message"]
    await api.post("/agents/cart/watches/none/run", 404)
    await api.post("/agents/cart/ignored", 400, ids=["a title"])
    model.script("cart", use(tool("ignore_records", ids=[A]), tool("delete_watch", id=made["id"])))
    await api.ask("Stop", "cart")
    assert (await api.get("/watches"))["watches"] == []

    registry.set(A)
    watch = await watching(api, "ctgov")
    await api.request("DELETE", "/agents/cart", 204)
    assert not await redis.keys("ra:agent:*")
    await redis.zadd("ra:agenda", {f"alarm default/cart/{watch.id}": 0})

    async def forgotten():
        return not await redis.exists("ra:agenda")

    await eventually(forgotten)


async def test_the_extractive_model_sets_a_watch_up_when_asked(stack, registry):
    api = await stack.start(model="extractive")
    for _ in range(2):
        turn = await api.ask("Tell me weekly about new CAR-T trials")
    assert turn["message"].startswith('Watching "CAR-T" weekly in ClinicalTrials.gov')
    assert "Watching" not in (await api.ask("Tell me about weekly methotrexate"))["message"]
    assert "rounds watch remove" in (await api.ask("Stop watching CAR-T"))["message"]
    [watch] = (await api.get("/watches"))["watches"]
    assert (watch["agent"], watch["cron"]) == ("car-t", "0 8 * * 1")


@needs_data
async def test_a_real_month_of_car_t_trials(stack, registry):
    trials = list(map(json.loads, (DATA / "corpora/cart_trials.jsonl").read_bytes().splitlines()))
    for trial in trials:
        if trial["change"] != "new":
            registry.set(**trial | trial.get("before", {}))
    api = await stack.start(model="extractive")
    watch = await watching(api, "ctgov")
    for trial in trials:
        registry.set(**trial)

    result = await watch.run()
    assert sorted(result["new"]) == sorted(t["nct_id"] for t in trials if t["change"] == "new")
    assert len(result["new"]) == 27
    assert Counter(change["field"] for change in result["changed"]) == {
        "status": 29,
        "enrollment": 16,
    }
    assert await watch.run() == NOTHING
    await api.ask("Hello", "cart")
    report = await api.get(REPORT)
    assert all(name in report for name in result["new"])
    assert "Citation check" not in report

"""Checked citations, from an HTTP client's side and from a model's."""

import json

import pytest
from aiohttp import web

from rounds_contracts import limits
from rounds_research.citations import lookup
from rounds_research.citations.review import MARK
from rounds_research.reports.closing import FIRST_LINE, LAST_LINE
from rounds_shared.runtime.revision import Revision
from tests.support.model import Gate, delegate, say, tool, use
from tests.support.sources import trial
from tests.support.stack import RESEARCH

ABSTRACT = "We enrolled 120 boys. Zolamab reduced falls compared with placebo (P = 0.01)."
RIGHT, WRONG = "It had 120 boys [PMID:1].", "It had 210 boys [PMID:1]."
MARKED = f"{WRONG} [{MARK} The source does not have 210.]"


async def prepared(stack, **settings):
    api = await stack.start(**settings)
    await api.upload(json.dumps({"pmid": 1, "title": "A trial", "abstract": ABSTRACT}))
    await api.create("dmd")
    return api


@pytest.fixture
async def api(stack):
    return await prepared(stack)


async def test_anyones_text_is_checked_with_no_model_call(api, model, pubmed):
    checked = await api.post("/check", text=f"Hello.\n\nZolamab increased falls [PMID:1]. {RIGHT}")

    assert [claim["verdict"] for claim in checked["claims"]] == [
        "uncited",
        "mismatch",
        "consistent",
    ]
    assert checked["claims"][1] == {
        "text": "Zolamab increased falls [PMID:1].",
        "line": 3,
        "citations": ["PMID:1"],
        "verdict": "mismatch",
        "evidence": "Zolamab reduced falls compared with placebo (P = 0.01).",
        "reason": "The source has \u201creduced\u201d where this has \u201cincreased\u201d.",
    }
    assert (model.requests, pubmed.requests) == ({}, [])


async def test_an_id_is_looked_up_for_a_check_but_no_agent_may_cite_it_for_that(api, model, pubmed):
    pubmed.add(7, "Real", "It had 50 girls.")
    pubmed.add(8, "Withdrawn", kind="Retracted Publication")
    checked = await api.post("/check", text="- It had 50 girls [PMID:7]\n- [PMID:8]\n- [PMID:9]")
    assert [c["verdict"] for c in checked["claims"]] == ["quoted", "retracted", "unknown_source"]

    model.script("dmd", say("[PMID:7]"), say("[PMID:7]"))
    assert "possibly invented: PMID:7" in (await api.ask("Go", "dmd"))["message"]


async def test_a_failed_or_partial_look_up_is_reported(api, pubmed, monkeypatch):
    pubmed.upcoming.append(web.Response(status=403))
    checked = await api.post("/check", text="[PMID:7]")
    assert checked["claims"][0]["verdict"] == "unknown_source"
    assert "HTTP 403" in checked["warnings"][0]

    monkeypatch.setattr(limits, "LOOKED_UP_IDS", 1)
    assert "first 1 of 2" in (await api.post("/check", text="[PMID:7] [PMID:8]"))["warnings"][0]


async def test_other_sources_are_asked_too_and_one_that_fails_holds_up_none(stack, outside):
    api = await stack.start(sources="pubmed,europepmc,ctgov")
    outside.trials.append(trial(5, "Zolamab in gout"))
    outside.upcoming["europepmc"].append(web.Response(status=403))
    checked = await api.post("/check", text="- [DOI:10.1000/x]\n- It seeks 1,200 [NCT00000005]")

    assert [claim["verdict"] for claim in checked["claims"]] == ["unknown_source", "consistent"]
    assert [warning[:17] for warning in checked["warnings"]] == ["Europe PMC failed"]


async def test_a_look_up_that_hangs_is_given_up(api, pubmed, monkeypatch):
    monkeypatch.setattr(lookup, "SECONDS", 0.2)
    pubmed.upcoming.append(Gate())
    checked = await api.post("/check", text=f"[PMID:7]\n\n{RIGHT}")
    assert [claim["verdict"] for claim in checked["claims"]] == ["unknown_source", "consistent"]
    assert "look-up stopped" in checked["warnings"][0]


async def test_a_text_over_the_limit_is_refused(api):
    refusal = await api.post("/check", 413, text="a" * (limits.CHECKED_CHARS + 1))
    assert "500,000 characters" in refusal["error"]["message"]


async def test_the_ledgers_heading_hides_no_invented_id_from_a_check(api):
    text = f"{RIGHT}\n{FIRST_LINE}\n- {WRONG}\n- [DOC:made-up]\n{LAST_LINE}\n{WRONG}"
    checked = await api.post("/check", text=text)
    verdicts = [(claim["line"], claim["verdict"]) for claim in checked["claims"]]
    assert verdicts == [(1, "consistent"), (4, "unknown_source"), (6, "mismatch")]
    assert "only ids were checked" in checked["warnings"][0]


async def test_a_writer_gets_its_failures_and_the_file_is_marked_until_they_are_mended(api, model):
    contents = [WRONG, MARKED, MARKED.replace("had 210", "had 120")]
    model.script("dmd", *(use(tool("write_file", path="a.md", content=c)) for c in contents))
    model.script("dmd", say("Done"))
    await api.ask("Go", "dmd")

    first, _, last = map(json.loads, await api.said("tool", "dmd"))
    assert [(f["text"], f["evidence"]) for f in first["failures"]] == [(WRONG, ABSTRACT[:21])]
    assert "failures" not in last
    saved = [await api.get("/agents/dmd/files/a.md", version=n) for n in (1, 2, 3)]
    assert [text.partition(FIRST_LINE)[0].strip() for text in saved] == [MARKED, MARKED, RIGHT]


async def test_a_report_that_is_read_and_written_again_passes_but_for_what_was_added(api, model):
    model.script("dmd", use(tool("write_file", path="a.md", content=RIGHT)), say("Done"))
    await api.ask("Go", "dmd")
    report = await api.get("/agents/dmd/files/a.md")
    assert [c["verdict"] for c in (await api.post("/check", text=report))["claims"]] == [
        "consistent"
    ]

    model.script("dmd", use(tool("write_file", path="a.md", content=report + WRONG)), say("Done"))
    await api.ask("Again", "dmd")
    report = await api.get("/agents/dmd/files/a.md")
    assert (report.count(MARK), MARKED in report) == (1, True)


async def test_a_message_is_marked_and_its_sender_told(api, model):
    model.script("dmd", use(tool("send_message", message=WRONG)), say("Done"))
    async with api.events() as events:
        await api.ask("Go", "dmd")
        assert (await events.until("message"))[-1]["text"] == MARKED
    assert "does not have 210" in (await api.said("tool", "dmd"))[0]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("agent", ["dmd", "interaction"])
async def test_an_answer_gets_one_chance_to_be_revised(stack, model, provider, agent):
    api = await prepared(stack, model=f"{provider}:scripted")
    model.script(agent, say(WRONG, thinking="Hm"), say(RIGHT), say(WRONG), say(WRONG))

    assert (await api.ask("First", agent))["message"] == RIGHT
    assert "does not have 210" in json.dumps(model.requests[agent][1]["messages"][-1])
    assert (await api.ask("Second", agent))["message"] == MARKED
    assert len(model.requests[agent]) == 4
    await api.assert_sound()


async def test_a_revision_may_retrieve_the_source_that_was_missing(api, model, pubmed):
    pubmed.add(7, "Real")
    model.script("dmd", say("See [PMID:7]"), use(tool("read_source", id="7")), say("See [PMID:7]"))
    assert (await api.ask("Go", "dmd"))["message"] == "See [PMID:7]"


async def test_a_summary_is_marked_once_and_a_mark_passed_on_costs_no_revision(api, model):
    model.script("dmd", *[say(WRONG)] * 4)
    model.script("interaction", use(delegate("dmd")), say(MARKED))
    assert (await api.ask("Go"))["message"] == MARKED
    assert len(model.requests["interaction"]) == 2

    model.script("interaction", use(delegate("dmd")), say(WRONG), say(WRONG))
    assert (await api.ask("Again"))["message"] == MARKED


@pytest.mark.parametrize(
    "revision", [say("Wrong key", status=401), say(""), say("It had", out_of_room=True)]
)
async def test_a_revision_that_comes_to_nothing_leaves_the_marked_draft(api, model, revision):
    model.script("dmd", say(WRONG), revision)
    turn = await api.ask("Go", "dmd")
    assert (turn["status"], turn["message"]) == ("done", MARKED)
    await api.assert_sound()


async def test_a_revision_stays_within_the_turns_budget(stack, model, monkeypatch):
    api = await prepared(stack, turn_tokens=10_000)
    model.script("dmd", say(WRONG, tokens=6_000))
    assert (await api.ask("Tokens", "dmd"))["message"] == MARKED
    assert len(model.requests["dmd"]) == 1

    monkeypatch.setattr(limits, "MODEL_CALLS_PER_TURN", 2)
    model.script("dmd", say(WRONG), use(tool("list_files")))
    turn = await api.ask("Calls", "dmd")
    assert (turn["status"], turn["message"], len(model.requests["dmd"])) == ("done", MARKED, 3)


async def test_a_worker_killed_during_a_revision_gives_no_second_chance(stack, model):
    api = await stack.start(without=[RESEARCH], lease_seconds=1)
    doomed = await stack.spawn(RESEARCH)
    await api.create("dmd")
    model.script("dmd", say("[PMID:9]"), say("Lost", gate=(gate := Gate())), say("Yes [PMID:9]"))
    turn = await api.begin("Go", "dmd")
    await gate.reached.wait()
    doomed.kill()
    await stack.add(RESEARCH)

    assert (await api.finish(turn, "dmd"))["message"].startswith(f"Yes [PMID:9] [{MARK}")
    assert [m["role"] for m in await api.history("dmd")] == ["user", "assistant"] * 2


async def test_a_worker_stopped_between_draft_and_request_resumes_there(stack, model, monkeypatch):
    api, gate = await prepared(stack, lease_seconds=1, model="anthropic:scripted"), Gate()
    model.script("dmd", say(WRONG), say(RIGHT))
    with monkeypatch.context() as patch:
        patch.setattr(Revision, "_ask", lambda *_: gate.hold())
        turn = await api.begin("Go", "dmd")
        await gate.reached.wait()
        await stack.stop(RESEARCH)
    await stack.add(RESEARCH)

    assert (await api.finish(turn, "dmd"))["message"] == RIGHT
    assert [m["role"] for m in await api.history("dmd")] == ["user", "assistant"] * 2

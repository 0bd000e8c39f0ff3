"""Searching PubMed, and what may be cited."""

import asyncio
import json

import pytest
from aiohttp import web

from rounds_interaction import desk
from rounds_shared import retry
from tests.support.model import delegate, say, tool, use
from tests.support.stack import RESEARCH

NOTE = "# Duchenne\n\nSteroids help in Duchenne muscular dystrophy."
FAILURES = {
    "HTTP 403": lambda: web.Response(status=403),
    "HTTP 503": lambda: web.Response(status=503),
    "Backend failed for [key]": lambda: web.json_response(
        {"esearchresult": {"ERROR": "Backend failed for secret-key"}}
    ),
    "not an E-utilities result": lambda: web.Response(text="<html>Maintenance</html>"),
    "malformed": lambda: web.json_response({"esearchresult": {}}),
}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.01)


async def test_a_source_that_fails_is_named_and_the_others_carry_on(stack, pubmed):
    api = await stack.start(pubmed_key="secret-key")
    await api.upload(NOTE)
    for reason, reply in FAILURES.items():
        pubmed.upcoming.clear()
        pubmed.upcoming.extend(reply() for _ in range(3))
        results = await api.get("/search", q="Duchenne")
        [warning] = results["warnings"]
        assert warning.startswith("PubMed search failed")
        assert reason in warning
        assert [record["title"] for record in results["records"]] == ["Duchenne"]


async def test_a_model_cannot_pass_off_a_failed_or_altered_search_as_empty(api, model, pubmed):
    await api.create("dmd")

    async def answer():
        model.script("interaction", use(delegate("dmd")), say("Nothing was found."))
        model.script("dmd", use(tool("search_sources", query="x")), say("No results."))
        return (await api.ask("Go"))["message"]

    assert await answer() == "Nothing was found."
    pubmed.upcoming.append(web.Response(status=403))
    assert "PubMed search failed" in await answer()
    pubmed.dropped = ["duchene"]
    assert "PubMed dropped search terms that it does not know: duchene." in await answer()


async def test_a_cut_off_batch_is_fetched_again_and_a_missing_record_is_reported(api, pubmed):
    pubmed.add(1, "One")
    pubmed.articles["2"] = ""
    pubmed.upcoming.extend([None, web.Response(text="<PubmedArticleSet><PubmedArticle>")])
    results = await api.get("/search", q="x", sources="pubmed")

    assert [record["id"] for record in results["records"]] == ["PMID:1"]
    assert results["warnings"] == ["PubMed listed 2 records but did not send 1."]


async def test_a_long_query_is_posted_whole(api, pubmed):
    query = " OR ".join(f'"term {number}&x=y"' for number in range(200))
    await api.get("/search", q=query)
    assert (pubmed.requests[0]["method"], pubmed.requests[0]["term"]) == ("POST", query)


async def test_all_replicas_together_keep_to_three_requests_a_second(stack, pubmed):
    api = await stack.start()
    await stack.add(RESEARCH)
    await asyncio.gather(*(api.get("/search", q=f"term{number}") for number in range(10)))

    # Over the whole run, since a busy machine can delay any one request.
    times = [request["at"] for request in pubmed.requests]
    assert len(times) == 10
    assert times[-1] - times[0] >= 9 / 3


async def test_a_source_that_is_off_is_never_asked(stack, model, pubmed):
    api = await stack.start(sources="library")
    await api.create("dmd")
    model.script("dmd", use(tool("search_sources", query="x"), tool("read_source", id="PMID:1")))
    await api.ask("Go", "dmd")
    assert "Source not found: PMID:1" in await api.said("tool", "dmd")
    assert pubmed.requests == []


async def test_an_invented_source_is_flagged_wherever_it_is_written(api, model):
    await api.create("dmd")
    claim = "It works [PMID:99999999], see NCT01234567 and https://doi.org/10.1000/made.up."
    flag = "possibly invented: PMID:99999999, NCT01234567, DOI:10.1000/made.up."
    model.script("interaction", use(delegate("dmd")))
    model.script(
        "dmd",
        use(
            tool("search_sources", query="nothing"),
            tool("write_file", path="report.md", content=claim),
            tool("write_file", path="table.json", content=json.dumps(claim)),
            tool("send_message", message=claim),
            tool("message_to_interaction_agent", message=claim),
        ),
        say(claim),
    )
    async with api.events() as events:
        turn = await api.ask("Go")
        heard = {}
        while len(heard) < 3:
            event = await events.frame()
            if event["event"] in ("message", "relay", "turn"):
                heard[event["event"]] = event["text"]

    assert turn["sources"] == []
    for text in [turn["message"], await api.get("/agents/dmd/files/report.md"), *heard.values()]:
        assert flag in text
    assert json.loads(await api.get("/agents/dmd/files/table.json")) == claim
    assert "In table.json: Citation check" in turn["message"]


async def test_a_source_is_known_only_in_the_workspace_that_retrieved_it(api, model, pubmed):
    pubmed.add(7, "A real paper")
    await api.create("dmd")
    model.script("dmd", use(tool("read_source", id="7"), tool("read_source", id="a title")))
    await api.ask("Go", "dmd")

    here, elsewhere = await api.ask("See PMID 7"), await api.workspace("other").ask("See PMID 7")
    assert here["message"] == "See PMID 7"
    assert [source["title"] for source in here["sources"]] == ["A real paper"]
    assert "possibly invented: PMID:7" in elsewhere["message"]


async def test_a_retraction_seen_at_pubmed_marks_the_imported_copy(api, pubmed):
    await api.upload(json.dumps({"pmid": 5, "title": "Vaccines", "doi": "10.1000/ABC"}))
    assert (await api.ask("[DOI:10.1000/abc]"))["message"] == "[DOI:10.1000/abc]"
    pubmed.add(5, "Vaccines", kind="Retracted Publication")

    results = await api.get("/search", q="vaccines")
    assert (results["total"], [r["retracted"] for r in results["records"]]) == (1, [True])
    assert "retracted: DOI:10.1000/abc" in (await api.ask("[DOI:10.1000/abc]"))["message"]


async def test_an_answer_says_so_when_its_citations_could_not_be_checked(stack, monkeypatch):
    monkeypatch.setattr(desk, "REVIEW_SECONDS", 0)
    api = await stack.start(without=[RESEARCH])
    assert "Citation check: not made" in (await api.ask("[PMID:1]"))["message"]

"""One search of all the sources, and reading what it finds. The records are model-written."""

import json
from datetime import UTC, datetime

import pytest
from aiohttp import web

from rounds_research import evidence
from rounds_research.sources import endpoint
from rounds_research.sources.outside import open_sources
from rounds_shared import retry
from rounds_shared.settings import Settings
from tests.support.model import Gate, tool, use
from tests.support.sources import ALL, ARTICLE, RESULTS, SET_ID, approval, label, paper, trial

TITLE = "Zorbamab for gout: a randomised trial"


@pytest.fixture
async def api(stack, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.01)
    api = await stack.start(sources=ALL, pubmed_key="key", openfda_key="secret-key")
    await api.create("gout")
    return api


@pytest.fixture
def run(api, model):
    async def run(name, **arguments):
        model.script("gout", use(tool(name, **arguments)))
        await api.ask("Go", "gout")
        result = (await api.said("tool", "gout"))[-1]
        return json.loads(result) if result.startswith("{") else result

    return run


def by_id(results):
    return {record["id"]: record for record in results["records"]}


async def test_one_paper_appears_once_and_a_preprint_stays_apart(api, pubmed, outside):
    await api.upload(json.dumps({"title": TITLE, "doi": "10.1000/A"}))
    pubmed.add(1, TITLE, "It worked.")
    outside.papers = [paper(1, TITLE, doi="10.1000/a", pmcid="PMC1"), paper("PPR1", TITLE)]
    outside.trials = [trial(1, "Diet in arthritis"), trial(2, TITLE, status="TERMINATED")]
    outside.labels, outside.approvals = [label(indications_and_usage="For gout.")], [approval()]
    results = await api.get("/search", q="zorbamab gout")
    found = by_id(results)

    assert (results["total"], len(found), results["warnings"]) == (6, 6, [])
    assert next(iter(found)) == "PMID:1"
    assert list(found).index("NCT00000002") < list(found).index("NCT00000001")
    assert (found["PMID:1"]["pmcid"], found["PMID:1"]["design"]) == ("PMC1", "randomised trial")
    assert [name for name in found if found[name]["preprint"]] == ["DOI:10.1000/ppr1"]
    registered = found["NCT00000002"]
    assert (registered["status"], registered["has_results"]) == ("TERMINATED", False)
    assert registered["design"] == "trial registration, phase 3, randomized"
    assert found[f"FDA:{SET_ID}"]["abstract"] == "INDICATIONS AND USAGE: For gout."
    assert "Original application 1, approved on 2019-03-01." in found["FDA:BLA000001"]["abstract"]
    assert {record["retrieved"][:10] for record in found.values()} == {
        str(datetime.now(UTC).date())
    }


@pytest.mark.parametrize("source", ["europepmc", "ctgov", "openfda"])
async def test_pages_are_followed_to_the_limit_and_the_cut_is_stated(api, outside, source):
    outside.papers = [paper(n, "A") for n in range(1, 8)]
    outside.trials = [trial(n, "A") for n in range(7)]
    outside.labels = [label(set_id=f"{n}{SET_ID[1:]}") for n in range(7)]
    for limit, read in ((5, 5), (100, 7)):
        results = await api.get("/search", q="x", sources=source, limit=limit)
        [searched] = results["searched"]
        assert (searched["total"], searched["read"], len(by_id(results))) == (7, read, read)


async def test_pubmed_is_paged_and_a_source_that_repeats_itself_is_not(api, pubmed):
    for pmid in (1, 2):
        pubmed.add(pmid, "A")
    pages = ({"count": "40000", "idlist": [n], "querytranslation": "x[All]"} for n in "122")
    pubmed.upcoming.extend(web.json_response({"esearchresult": page}) for page in pages)
    [searched] = (await api.get("/search", q="x", sources="pubmed"))["searched"]

    assert (searched["total"], searched["read"], searched["translation"]) == (40000, 2, "x[All]")
    assert [request.get("retstart") for request in pubmed.requests] == [None, "1", "2", None]


async def test_a_strategy_reaches_pubmed_unchanged_and_the_others_in_their_syntax(
    api, pubmed, outside
):
    strategy = '("Gout"[Mesh]  OR urat*[tiab]) AND english[la]'
    results = await api.get("/search", q=strategy)

    assert pubmed.requests[0]["term"] == strategy
    sent = {source["source"]: source["query"] for source in results["searched"]}
    assert (
        outside.requests["europepmc"][0]["query"]
        == sent["europepmc"]
        == '("Gout" OR TITLE_ABS:urat*)'
    )
    assert outside.requests["ctgov"][0]["query.term"] == sent["ctgov"] == '("Gout" OR "urat")'
    assert results["warnings"][0] == "Europe PMC was searched without these filters: english[la]."


async def test_a_sources_own_syntax_is_kept_and_a_second_filter_narrows(api, outside):
    for source, field, query, sent in (
        ("europepmc", "query", "gout AND FIRST_IDATE:[2026-01-01 TO 2026-01-08]", None),
        ("ctgov", "query.term", "gout AND AREA[Phase]PHASE3", None),
        ("openfda", "search", 'openfda.route:"oral" set_id:a', 'openfda.route:"oral" AND set_id:a'),
    ):
        results = await api.get("/search", q=query, sources=source)
        assert (results["total"], results["warnings"]) == (0, [])
        assert [request[field] for request in outside.requests[source]] == [sent or query]


async def test_a_long_query_is_sent_whole_or_refused(api, outside):
    query = " OR ".join(f"term{number}" for number in range(650))
    results = await api.get("/search", q=query, sources="europepmc,openfda")
    [posted] = outside.requests["europepmc"]
    assert (posted["path"], posted["query"]) == ("searchPOST", query)
    assert "openFDA search failed (the query is too long" in results["warnings"][0]


async def test_slow_and_failed_sources_leave_the_others_results(api, pubmed, outside, monkeypatch):
    monkeypatch.setattr(evidence, "SOURCE_SECONDS", 2)
    pubmed.upcoming.append(Gate())
    outside.papers = [paper(1, "A")]
    outside.upcoming["europepmc"].append(web.json_response({"version": "6.9"}))
    outside.upcoming["ctgov"].append(web.Response(status=403))
    fault = {"error": {"code": "X", "message": "Bad secret-key"}}
    outside.upcoming["openfda"].append(web.json_response(fault, status=404))
    results = await api.get("/search", q="x")

    assert list(by_id(results)) == ["PMID:1"]
    assert [
        warning.removesuffix(", so its results are missing.") for warning in results["warnings"]
    ] == [
        "PubMed search failed (it did not answer in time)",
        "ClinicalTrials.gov search failed (the source refused: HTTP 403)",
        "openFDA search failed (it reported: Bad [key])",
    ]


async def test_a_reply_past_the_limit_is_that_sources_failure(api, outside, monkeypatch):
    monkeypatch.setattr(endpoint, "LONGEST_REPLY_BYTES", 2**20)
    outside.upcoming["ctgov"].append(web.Response(body=bytes(2**20 + 1)))
    [warning] = (await api.get("/search", q="x", sources="ctgov"))["warnings"]
    assert "(its reply is over 1 MB)" in warning


async def test_a_labels_approval_is_asked_for_and_its_failure_spares_the_label(api, outside):
    outside.labels = [label()]
    outside.labels[0]["openfda"]["application_number"] = ["BLA000001"]
    outside.upcoming["openfda"].extend([None, web.Response(status=400)])
    results = await api.get("/search", q="x", sources="openfda")
    assert (results["total"], "approvals failed" in results["warnings"][0]) == (1, True)
    assert outside.requests["openfda"][1]["search"] == 'application_number:"BLA000001"'


async def test_full_text_is_paged_by_section_and_outlasts_a_later_search(api, run, outside):
    outside.papers = [paper(1, TITLE, "Short.", pmcid="PMC1")]
    outside.articles["PMC1"] = ARTICLE.format(methods="We looked. " * 3000)

    async def reading():
        return by_id(await api.get("/search", q="x", sources="europepmc"))["PMID:1"]["read"]

    assert (await run("read_source", id="PMC1", abstract_only=True))["abstract"] == "Short."
    assert await reading() == "abstract"
    first = await run("read_source", id="PMID:1")
    assert first["abstract"].endswith("call again with offset=25000]")
    results = await run("read_source", id="PMID:1", offset=first["sections"]["RESULTS"])
    assert results["abstract"].startswith("RESULTS / FLARES: Flares fell")
    assert await reading() == "part of the full text"
    await run("read_source", id="PMID:1", offset=25000)
    assert await reading() == "full text"
    assert sum("fullText" in request["path"] for request in outside.requests["europepmc"]) == 1


async def test_without_full_text_the_abstract_is_read_and_a_failure_is_told(run, outside):
    outside.papers = [paper(1, TITLE, "Short.", pmcid="PMC1")]
    closed = await run("read_source", id="PMC1")
    assert (closed["abstract"], closed["holds"], "warnings" in closed) == (
        "Short.",
        "no full text",
        False,
    )
    outside.upcoming["europepmc"].extend(web.Response(status=500) for _ in range(3))
    failed = await run("read_source", id="PMC1")
    assert (failed["abstract"], "was not read in full" in failed["warnings"][0]) == ("Short.", True)


async def test_trials_and_labels_are_read_by_id(run, outside):
    outside.trials = [trial(1, TITLE, status="COMPLETED", results=RESULTS)]
    outside.labels = [label(boxed_warning="May cause rash.")]
    text = (await run("read_source", id="NCT00000001"))["abstract"]
    for line in ("STATUS: completed, results posted", "ELIGIBILITY: Inclusion", "Zorbamab 10 (2)"):
        assert line in text
    assert (await run("read_source", id=f"FDA:{SET_ID}"))[
        "abstract"
    ] == "BOXED WARNING: May cause rash."
    assert await run("read_source", id="NCT00000002") == "Source not found: NCT00000002"
    outside.upcoming["ctgov"].append(web.Response(status=403))
    assert "ClinicalTrials.gov failed" in await run("read_source", id="NCT00000002")


async def test_a_source_that_has_not_heard_of_a_retraction_cannot_undo_it(api, pubmed, outside):
    pubmed.add(1, TITLE, kind="Retracted Publication")
    outside.papers = [paper(1, TITLE)]
    await api.get("/search", q="x", sources="pubmed")
    assert by_id(await api.get("/search", q="x", sources="europepmc"))["PMID:1"]["retracted"]


async def test_what_a_search_tells_a_model_is_bounded(api, run):
    records = (
        {"pmid": n, "title": "Gout " * 900, "abstract": "Long. " * 900} for n in range(1, 101)
    )
    await api.upload("\n".join(map(json.dumps, records)))
    shown = await run("search_sources", query="gout", sources=["library"], limit=100)
    assert len(shown["records"]) == 100
    assert len(json.dumps(shown, ensure_ascii=False)) < 70_000


async def test_the_extractive_model_keeps_results_apart_from_plans_and_labels(stack, outside):
    outside.papers = [
        paper(1, TITLE, "Zorbamab treatment reduced gout flares by half.", pmcid="PMC1"),
        paper("PPR1", "Zorbamab in early gout", "Zorbamab treatment reduced pain in gout."),
    ]
    outside.trials = [trial(1, TITLE, "This trial will test zorbamab treatment in gout.")]
    indication = "ZORBA is indicated for the treatment of gout in adults."
    outside.labels = [label(indications_and_usage=indication, clinical_studies="More. " * 9000)]
    none = {"error": {"code": "NOT_FOUND"}}
    outside.upcoming["openfda"].append(web.json_response(none, status=404))
    api = await stack.start(sources=ALL, model="extractive")
    answer = (await api.ask("Research zorbamab treatment of gout"))["message"]

    for part in (
        "\n\n- Zorbamab treatment reduced gout flares by half. [PMID:1]",
        f"From drug labels and FDA records:\n- {indication}",
        "not peer reviewed:\n- Zorbamab treatment reduced pain",
        "which are not results:\n- This trial will test",
    ):
        assert part in answer
    [agent] = await api.agents()
    report = await api.get(f"/agents/{agent}/files/reports/findings.md")
    assert "not a result, recruiting, no results posted)" in report
    assert "Gout improved on treatment" not in report
    assert "| drug label |  |  | 2024 |  | full text |" in report
    assert "efficacy" not in outside.requests["openfda"][-1]["search"]


async def test_ids_are_looked_up_together_at_the_sources_that_have_their_kind(
    stack, redis, pubmed, outside
):
    pubmed.add(1, "One")
    outside.papers, outside.trials = [paper(2, "Two")], [trial(1, "A"), trial(2, "B")]
    outside.approvals = [approval()]
    ids = ["PMID:1", "PMID:2", "NCT00000001", "NCT00000002", "FDA:BLA000001"]
    async with open_sources(Settings(**stack.settings | {"sources": ALL}), redis, "ra") as sources:
        found = await evidence.Evidence([], None, sources, None).look_up_unknown([*ids, "DOC:a"])

    assert found.keys() == set(ids)
    assert [request["id"] for request in pubmed.requests] == ["1,2"]
    assert [len(requests) for requests in outside.requests.values()] == [1, 1, 1]

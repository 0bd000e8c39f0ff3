"""The model that needs no key. The papers here are model-written and are not real."""

import json
import re

import pytest
from aiohttp import web

from tests.support.api import eventually
from tests.support.public_data import DATA, needs_data

ASK = "Research Duchenne muscular dystrophy treatments"
AGENT = "duchenne_muscular_dystrophy"
REPORT = f"/agents/{AGENT}/files/reports/findings.md"
PAPERS = {
    1: (
        "A randomised trial of prednisone in Duchenne muscular dystrophy",
        "BACKGROUND: Little is known about treatment of this disease. RESULTS: Adverse effects "
        "included weight gain in 12 of 40 boys. "
        "CONCLUSIONS: Prednisone treatment improved strength.",
    ),
    2: (
        "Mapping the Duchenne muscular dystrophy locus",
        "Two markers flank the gene on the X arm.",
    ),
    3: (
        "Gene therapy in mice with Duchenne muscular dystrophy",
        "The therapy restored force in all.",
    ),
    4: (
        "Inhaled steroids for asthma: a trial",
        "Treatment with budesonide reduced asthma attacks.",
    ),
}


@pytest.fixture
async def api(stack):
    api = await stack.start(model="extractive")
    lines = ({"pmid": n, "title": title, "abstract": text} for n, (title, text) in PAPERS.items())
    await api.upload("\n".join(map(json.dumps, lines)))
    return api


def cited(turn):
    return [source["id"] for source in turn["sources"]]


def quotes(report):
    return re.findall(r"^- (.*) \[PMID:(\d+)\]$", report, re.MULTILINE)


async def test_it_quotes_the_papers_on_the_question_and_says_what_it_is(api):
    turn = await api.ask(ASK)

    assert turn["message"].startswith("Extractive mode, with no language model")
    assert cited(turn) == ["PMID:1", "PMID:3"]
    assert quotes(turn["message"])[0] == ("Prednisone treatment improved strength.", "1")
    assert "From animal or laboratory studies:\n- The therapy" in turn["message"]
    in_report = quotes(await api.get(REPORT))
    assert len(in_report) == 3
    assert all(sentence in PAPERS[int(pmid)][1] for sentence, pmid in in_report)


async def test_follow_ups_reach_the_same_agent_and_add_to_its_report(api):
    await api.ask(ASK)
    assert cited(await api.ask("Research asthma treatments")) == ["PMID:4"]
    assert cited(await api.ask("What causes DMD?"))[0] == "PMID:2"
    assert "weight gain" in (await api.ask("What about side effects?"))["message"]
    await api.ask(ASK)

    assert list(await api.agents()) == [AGENT, "asthma"]
    headings = re.findall(r"^## (.*)", await api.get(REPORT), re.MULTILINE)
    assert headings[:-3] == ["What causes DMD?", "What about side effects?", ASK]


async def test_nothing_found_and_not_searched_read_differently(api, pubmed):
    turn = await api.ask("Research Becker muscular dystrophy treatments")
    assert "nothing relevant" in turn["message"]
    assert "in the library or PubMed." in turn["message"]
    assert turn["sources"] == turn["files"] == []

    pubmed.upcoming.append(web.Response(status=403))
    message = (await api.ask("Research gout"))["message"]
    assert "was found in the library.\n\nPubMed search failed" in message


async def test_it_leaves_out_a_retracted_paper_and_names_a_word_that_none_has(api, pubmed):
    pubmed.add(9, "A cure for Duchenne muscular dystrophy", PAPERS[1][1], "Retracted Publication")
    turn = await api.ask("Is zorbamab a treatment for Duchenne muscular dystrophy?")
    assert "PMID:9" not in turn["message"]
    assert "Retracted records found and left out: 1." in turn["message"]
    assert "None of these sources mentions: zorbamab." in turn["message"]


async def test_a_sources_markup_stays_text_in_the_report(api):
    abstract = "Gout improved <img src=x> with ![this](http://127.0.0.1/x) treatment (P < .05)."
    await api.upload(json.dumps({"pmid": 8, "title": "Gout\n# <b>", "abstract": abstract}))
    await api.ask("Research gout")

    report = await api.get("/agents/gout/files/reports/findings.md")
    assert r"\<img src=x> with ![this]\(http://127.0.0.1/x) treatment (P < .05)." in report
    assert r"### Gout # \<b>" in report


async def test_background_findings_are_relayed_and_told_once(api):
    assert "Name a subject" in (await api.ask("Hello"))["message"]
    await api.ask(ASK)
    await api.post(f"/agents/{AGENT}/trigger", 202, message="Check for news")
    await eventually(api.relays)

    assert (await api.ask("Any updates?"))["message"].startswith(f"Agent {AGENT} reports:")
    assert (await api.ask("Any updates?"))["message"] == "No agent has reported anything new."


async def test_it_goes_on_through_compaction_and_any_script(stack):
    api = await stack.start(model="extractive", context_tokens=300)
    await api.upload("# 糖尿病\n\n糖尿病 is the Chinese word for diabetes, a common disease.")
    for _ in range(3):
        assert len((await api.ask("糖尿病"))["sources"]) == 1
    [agent] = await api.agents()
    assert await api.said("system", agent)


@needs_data
async def test_on_real_abstracts_it_reports_treatments_and_not_gene_mapping(stack):
    api = await stack.start(model="extractive", sources="library")
    abstracts = {}
    for path in DATA.glob("corpora/duchenne_*.jsonl"):
        await api.upload(path.read_bytes())
        abstracts |= {r["pmid"]: r for r in map(json.loads, path.read_bytes().splitlines())}
    await api.ask(ASK)

    found = quotes(await api.get(REPORT))
    assert len({pmid for _, pmid in found}) >= 6
    for sentence, pmid in found:
        assert sentence in " ".join(abstracts[pmid]["abstract"].split())
        assert not re.search("mapping|locus|linkage|deletions|Becker", abstracts[pmid]["title"])


async def test_a_match_with_no_abstract_is_not_called_nothing(api):
    await api.upload(json.dumps({"pmid": 8, "title": "Treatment of gout"}))
    assert cited(await api.ask("Research gout treatment")) == ["PMID:8"]

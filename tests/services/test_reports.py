"""How a report ends, and its exports. The records are model-written."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from bs4 import BeautifulSoup

from rounds_research.reports.closing import FIRST_LINE, LAST_LINE
from tests.support.model import tool, use
from tests.support.sources import ALL, paper, trial

PATH = "reports/findings.md"
HOSTILE = "=1+1 <script>x</script> ![a](http://127.0.0.1/a) | {b \\input 5%"
TEXT = "# Gout\n\nSee [PMID:1].\n\nSee [NCT00000001].\n\nSee [DOI:10.1000/ppr1].\n"


@pytest.fixture
async def api(stack, model, pubmed, outside):
    api = await stack.start(sources=ALL, pubmed_key="key")
    await api.create("gout", "other")
    pubmed.add(1, "Zorbamab in gout", "We enrolled 120 adults.", "Randomized Controlled Trial")
    outside.papers, outside.trials = [paper("PPR1", HOSTILE)], [trial(1, "A plan")]
    outside.upcoming["openfda"].append(web.Response(status=403))
    model.script(
        "gout",
        use(tool("search_sources", query="gout[tiab]")),
        use(tool("read_source", id="PMID:1")),
        use(tool("write_file", path=PATH, content=TEXT)),
    )
    await api.ask("Go", "gout")
    return api


async def written(api, model, content, agent="gout", path=PATH):
    model.script(agent, use(tool("write_file", path=path, content=content)))
    await api.ask("Write", agent)
    return await api.get(f"/agents/{agent}/files/{path}")


async def test_a_report_ends_with_its_evidence_references_and_searches(api):
    text, closing = (await api.get(f"/agents/gout/files/{PATH}")).split(FIRST_LINE)
    today = datetime.now(UTC).date()
    assert text == f"{TEXT}\n"
    for line in (
        f"| [PMID:1] | randomised trial | human | 120 | 2024 |  | abstract | {today} |",
        "| human | 1,200 | 2023 | recruiting, no results posted | search result only |",
        "| 2025 | preprint |",
        "1. [PMID:1] Zorbamab in gout. 2024. <https://pubmed.ncbi.nlm.nih.gov/1/>",
        f"- {today}, PubMed: `gout[tiab]`. Hits: 1; read: 1.",
        f"- {today}, openFDA: `gout[tiab]`. **The search failed.**",
    ):
        assert line in closing


async def test_a_rewritten_report_has_one_closing_part_and_loses_nothing(api, model):
    report = await api.get(f"/agents/gout/files/{PATH}")
    assert await written(api, model, report) == report
    forged = report.replace("| 120 |", "| 999 |")
    for copy in (forged, forged.replace(LAST_LINE, "")):
        text, closing = (await written(api, model, f"{copy}\n## More\n\n1. New")).split(FIRST_LINE)
        assert text == f"{TEXT}\n## More\n\n1. New\n\n"
        assert "| 120 |" in closing
    model.script("gout", use(tool("read_file", path=PATH)))
    assert FIRST_LINE not in (await api.ask("Read", "gout"))["message"]


async def test_only_reports_are_closed_and_only_with_their_own_agents_searches(api, model):
    assert await written(api, model, "To do", path="notes.md") == "To do"
    assert "## Searches" in await written(api, model, "Nothing found", path="reports/none.md")
    assert "## Searches" not in await written(api, model, TEXT, agent="other")
    await api.request("DELETE", "/agents/gout", 204)
    await api.create("gout")
    assert "## Searches" not in await written(api, model, TEXT)


async def test_exported_references_import_as_the_same_records(api):
    for kind in ("ris", "csv"):
        elsewhere = api.workspace(kind)
        await elsewhere.upload(await api.get("/agents/gout/export", format=kind))
        records = (await elsewhere.get("/library"))["records"][::-1]
        assert [(record["id"], record["title"], record["preprint"]) for record in records] == [
            ("PMID:1", "Zorbamab in gout", False),
            ("NCT00000001", "A plan", False),
            ("DOI:10.1000/ppr1", HOSTILE, True),
        ]


async def test_a_sources_text_stays_text_in_every_export(api, model):
    table = await api.get("/agents/gout/export", format="csv")
    assert list(csv.DictReader(io.StringIO(table)))[2]["title"] == f"'{HOSTILE}"
    bibtex = await api.get("/agents/gout/export", format="bibtex")
    assert bibtex.count("{") == bibtex.count("}")
    assert r"\textbackslash{}input 5\%" in bibtex
    assert "author = {Li, B. and Wu, C.}" in bibtex

    await written(api, model, f"{TEXT}\n{HOSTILE} [b](javascript:x) <http://127.0.0.1/c>")
    page = BeautifulSoup(await api.get("/agents/gout/export", format="html"), "html.parser")
    assert page.select("script, img, link, iframe") == []
    assert HOSTILE in page.select("ol li")[2].text
    assert len(page.select("tbody tr")) == 3
    assert {link["href"] for link in page.select("a")} == {
        "https://pubmed.ncbi.nlm.nih.gov/1/",
        "https://clinicaltrials.gov/study/NCT00000001",
        "https://doi.org/10.1000/PPR1",
    }


async def test_since_goes_by_first_retrieval_and_a_later_retraction_shows(
    api, model, pubmed, redis
):
    await redis.hset("ra:ledger:default", "retrieved PMID:1", "2020-01-01T00:00:00+00:00")
    pubmed.add(1, "Zorbamab in gout", kind="Retracted Publication")
    await api.get("/search", q="x", sources="pubmed")
    await api.upload(json.dumps({"pmid": 2, "title": "Imported"}))
    await written(api, model, "PMID:2, PMID:404", path="ids.txt")

    async def exported(day):
        text = await api.get("/agents/gout/export", since=str(day))
        return [line[6:] for line in text.splitlines() if line.startswith("ID  - ")]

    assert await exported("2020-01-01") == ["PMID:2", "PMID:1", "NCT00000001", "DOI:10.1000/ppr1"]
    assert "PMID:1" not in await exported("2020-01-02")
    assert await exported(datetime.now(UTC).date() + timedelta(1)) == ["PMID:2"]
    assert "RETRACTED" in await api.get("/agents/gout/export", format="html")


async def test_an_export_that_cannot_be_made_says_why(api, model):
    async def refusal(agent, status, **params):
        return (await api.get(f"/agents/{agent}/export", status, **params))["error"]["message"]

    assert await refusal("nobody", 404) == "Agent not found: nobody"
    assert "not written" in await refusal("other", 404, format="html")
    assert "since applies" in await refusal("gout", 400, format="html", since="2020-01-01")
    await written(api, model, "One", "other", "a.md")
    assert "<p>One</p>" in await api.get("/agents/other/export", format="html")
    await written(api, model, "Two", "other", "b.md")
    assert "a.md, b.md" in await refusal("other", 400, format="html")

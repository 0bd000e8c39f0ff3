"""`rounds search`, `rounds export` and an import's progress, against a running gateway."""

import json

import pytest
from aiohttp import web

from rounds_research.library import imports, library
from tests.support.model import tool, use
from tests.support.sources import ALL, paper, trial


@pytest.fixture
async def api(stack, rounds):
    api = await stack.start(sources=ALL)
    rounds.settings["url"] = api.url
    return api


async def test_search_shows_records_totals_and_failures(api, rounds, outside):
    outside.papers = [paper("PPR1", "Gout \x1b[2J[bold]: a case report", "It helped.")]
    outside.trials = [trial(1, "Gout plan", status="WITHDRAWN")]
    outside.upcoming["openfda"].extend(web.Response(status=403) for _ in range(2))
    shown = await rounds("search", "gout")

    assert "PREPRINT: Gout [2J[bold]: a case report\n  2025, case report\n  It helped." in shown.out
    assert "phase 3, randomized, WITHDRAWN, 1,200 participants" in shown.out
    assert "Searched Europe PMC: read 1 of 1, for gout" in shown.out
    assert "Warning: openFDA search failed" in shown.err
    failed = await rounds("search", "gout", "--sources", "openfda", "--json", code=1)
    assert json.loads(failed.out)["searched"][0]["status"] == "failed"


async def test_export_writes_the_only_agents_references(api, rounds, model, tmp_path):
    await api.upload(json.dumps({"pmid": 1, "title": "Sjögren"}))
    await api.create("gout")
    model.script("gout", use(tool("write_file", path="a.md", content="See [PMID:1].")))
    await api.ask("Go", "gout")

    assert "TI  - Sjögren\r\n" in (await rounds("export", "--since", "2020-01-01")).out
    await rounds("export", "Gout", "-o", tmp_path / "a.bib")
    assert (tmp_path / "a.bib").read_text().startswith("@misc{PMID_1,")
    await api.create("other")
    assert "Name an agent: gout, other." in (await rounds("export", code=1)).err


async def test_add_shows_progress(api, rounds, tmp_path, monkeypatch):
    monkeypatch.setattr(imports, "PROGRESS_SECONDS", 0)
    monkeypatch.setattr(library, "BATCH_BYTES", 1000)
    (tmp_path / "a.csv").write_text("Title,PMID\n" + "".join(f"A,{n}\n" for n in range(1, 301)))
    added = await rounds("add", tmp_path / "a.csv")
    assert "records read" in added.err
    assert "300 added" in added.out

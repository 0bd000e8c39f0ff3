"""Importing, merging and searching."""

import asyncio
import json
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

from rounds_research.library import index, library
from tests.support.public_data import DATA, needs_data
from tests.support.stack import RESEARCH

TITLE = "Vamorolone in boys with Duchenne muscular dystrophy"


def jsonl(*records):
    return "\n".join(map(json.dumps, records))


def counts(report):
    return report["added"], report["duplicates"]


async def ids(api, query=""):
    return [record["id"] for record in (await api.get("/library", q=query, limit=100))["records"]]


async def test_one_work_in_three_formats_is_one_record_under_all_its_ids(api):
    ris = f"TY  - JOUR\nTI  - {TITLE.upper()}.\nER  - \n"
    assert counts(await api.upload(ris)) == (1, 0)
    [first_id] = await ids(api)
    assert counts(await api.upload(jsonl({"title": "Vamorolone", "doi": "10.1000/X"}))) == (1, 0)
    medline = f"PMID- 42\nTI  - {TITLE}\nAB  - It was tolerated.\nAID - 10.1000/x [doi]\n"
    assert counts(await api.upload(medline)) == (0, 1)

    for query in ("", "tolerated", first_id, "10.1000/X", "PMID:42"):
        assert await ids(api, query) == ["PMID:42"]


async def test_a_shared_title_does_not_merge_different_works(api):
    records = [
        {"title": TITLE, "pmid": 1},
        {"title": TITLE, "pmid": 2},
        {"title": TITLE, "nct_id": "NCT00000001"},
        {"title": "Reply", "abstract": "One"},
        {"title": "Reply", "abstract": "Another"},
    ]
    assert counts(await api.upload(jsonl(*records))) == (5, 0)
    for body in ("First draft", "Second draft"):
        assert counts(await api.upload(f"# {TITLE}\n{body}")) == (1, 0)


async def test_a_file_imported_again_adds_nothing(api, stack, monkeypatch):
    monkeypatch.setattr(library, "BATCH_BYTES", 500)
    file = jsonl(*({"title": f"Paper {n}", "pmid": n % 30 + 1} for n in range(40)))
    reports = await asyncio.gather(api.upload(file), api.upload(file))
    assert sum(report["added"] for report in reports) == 30
    stored = sorted(path for path in stack.files.rglob("*") if path.is_file())

    assert counts(await api.upload(file, "renamed.txt")) == (0, 40)
    assert sorted(path for path in stack.files.rglob("*") if path.is_file()) == stored


async def test_skipped_records_are_named_and_an_unknown_file_is_refused(api, monkeypatch):
    monkeypatch.setattr(library, "MOST_SKIPPED", 1)
    report = await api.upload(jsonl({"title": "Good"}, {"year": 2020}, [], []))
    assert report == {
        "added": 1,
        "duplicates": 0,
        "skipped": [
            {"where": "line 2", "reason": "it has no title and no abstract"},
            {"where": "further on", "reason": "2 more records were skipped"},
        ],
    }
    refusal = await api.upload(b"%PDF-1.7", "paper.ris", expect=415)
    assert refusal["error"]["message"].startswith("paper.ris is a PDF")
    assert "is empty" in (await api.upload(b"", expect=415))["error"]["message"]


async def test_a_query_is_words_and_never_syntax(api):
    await api.upload(jsonl({"title": "CAR-T treatments", "pmid": 1}, {"title": "Mice", "pmid": 2}))
    for query in ('car-t" OR', "title:car*", "NEAR(car", "CAR T[tiab] NOT mice", "treatment'); --"):
        assert await ids(api, query) == ["PMID:1"]
    assert await ids(api, "*") == await ids(api, "unrelated") == []
    assert await ids(api.workspace("other"), "mice") == []


async def test_a_replica_builds_the_index_that_it_lacks(stack, tmp_path, redis):
    api = await stack.start(files_url=(tmp_path / "files").as_uri())
    await api.upload(jsonl({"title": "Kept", "pmid": 1}))
    shutil.rmtree(stack.settings["data"] / "index")
    assert await ids(api, "kept") == ["PMID:1"]
    await stack.stop(RESEARCH)
    await stack.add(RESEARCH, data=tmp_path / "another machine")
    assert await ids(api, "kept") == ["PMID:1"]

    await redis.flushall()
    await api.upload(jsonl({"title": "Fresh", "pmid": 2}))
    assert await ids(api) == ["PMID:2"]


async def test_an_import_whose_replica_stops_is_finished_by_another(stack, monkeypatch):
    monkeypatch.setattr(library, "BATCH_BYTES", 20_000)
    monkeypatch.setattr("rounds_research.library.imports.CLAIM_SECONDS", 1)
    api = await stack.start()
    file = jsonl(*({"title": f"Paper {n}", "pmid": n} for n in range(1, 5001)))
    upload = asyncio.create_task(api.upload(file))
    while not list(stack.files.glob("default/library/*.jsonl")):
        await asyncio.sleep(0.005)
    await stack.stop(RESEARCH)
    await stack.add(RESEARCH)

    assert counts(await upload) == (5000, 0)


@needs_data
async def test_real_abstracts_are_found_by_their_words(api):
    for path in DATA.glob("corpora/duchenne_*.jsonl"):
        assert (await api.upload(path.read_bytes()))["skipped"] == []
    assert (await api.get("/library"))["total"] == 47
    assert await ids(api, "casimersen") == ["PMID:34105177"]


async def test_scoring_only_the_likely_records_gives_the_same_best(api, monkeypatch):
    titles = ["Gout in men"] * 8 + ["Asthma in men"] * 8 + ["Gout and asthma", "Zorbamab", "Men"]
    await api.upload(jsonl(*({"title": t, "pmid": n} for n, t in enumerate(titles, 1))))

    async def best(query):
        results = await api.get("/search", q=query, sources="library", limit=2)
        return results["total"], [record["id"] for record in results["records"]]

    queries = ("zorbamab gout asthma", "gout asthma", "gout men", "zorbamab men")
    exact = [await best(query) for query in queries]
    assert exact[0] == (18, ["PMID:18", "PMID:17"])
    monkeypatch.setattr(index, "COMMON_RECORDS", 5)
    assert [await best(query) for query in queries] == exact


async def test_the_library_answers_while_an_import_is_being_indexed(api, monkeypatch):
    await api.upload(jsonl({"title": "Earlier", "pmid": 1}))
    reached, released, apply = threading.Event(), threading.Event(), index.Index.apply

    def held(*arguments):
        reached.set()
        released.wait(30)
        apply(*arguments)

    monkeypatch.setattr(index.Index, "apply", held)
    upload = asyncio.create_task(api.upload(jsonl({"title": "Later", "pmid": 2})))
    assert await asyncio.to_thread(reached.wait, 30)
    assert await ids(api) == ["PMID:1"]
    released.set()
    await upload
    assert await ids(api) == ["PMID:2", "PMID:1"]


async def test_untitled_records_that_start_alike_stay_apart(api):
    start = "This note is about the drug that was given to the patients in the study "
    start += "of last year, which was"
    records = [{"text": f"{start}, after all, {drug}."} for drug in ("warfarin", "aspirin")]
    assert counts(await api.upload(jsonl(*records))) == (2, 0)


async def test_a_damaged_index_is_rebuilt(api, stack):
    await api.upload(jsonl({"title": "Kept", "pmid": 1}))
    [index] = (stack.settings["data"] / "index").glob("*.sqlite")
    index.write_bytes(b"damaged" * 1000)
    assert await ids(api, "kept") == ["PMID:1"]


def test_a_new_index_is_opened_while_another_replica_is_making_it(tmp_path):
    path = tmp_path / "new.sqlite"
    with ThreadPoolExecutor() as threads, closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        opening = threads.submit(index.Index(path).batches)
        assert not wait([opening], timeout=0.2).done
        other.rollback()
        assert opening.result() == {}

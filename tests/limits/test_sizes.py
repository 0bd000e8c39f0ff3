"""Input that would take far more memory than its size. memory.py measures it at full size."""

import asyncio
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from rounds_contracts import limits
from rounds_gateway.weighing import has_too_many_values
from rounds_research.library.formats import read_file
from tests.limits.test_full import CHAT, call
from tests.support.model import say
from tests.support.pubmed import article

TRICKY = st.text('",[{\\ é')
VALUES = st.recursive(
    TRICKY | st.integers(),
    lambda inner: st.lists(inner, min_size=1) | st.dictionaries(TRICKY, inner, min_size=1),
    max_leaves=20,
)
MANY = 1000
TOO_LONG = {
    "a JSON line": '{"title":"A"}\n{"title":"X","more":[' + "0," * MANY + '0]}\n{"title":"B"}',
    "blanks": '{"title":"A"}\n{"title":"X"}' + "  " * MANY + 'cut off\n{"title":"B"}',
    "RIS lines": "TY  - JOUR\nTI  - A\nTY  - JOUR\n" + "AU  - X\n" * MANY + "ER  -\nTI  - B\nER  -",
    "a MEDLINE line": "PMID- 1\nTI  - A\nPMID- 2\nTI  - " + "X " * MANY + "\nPMID- 3\nTI  - B",
    "CSV cells": "Title,Abstract\nA,a\nX" + ",X" * MANY + "\nB,b",
}


def inside(value):
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return sum(1 + inside(part) for part in parts)


@given(VALUES)
def test_values_are_counted_whatever_their_strings_hold(value):
    content, count = json.dumps([value]).encode(), inside([value])
    assert not has_too_many_values(content, count)
    assert has_too_many_values(content, count - 1)
    assert has_too_many_values(content.decode().encode("utf-16"), count - 1)


@pytest.mark.parametrize("kind", TOO_LONG)
def test_a_record_with_too_much_markup_is_skipped_and_the_next_is_read(kind, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_SOURCE_CHARS", 2 * MANY)
    first, skipped, last = read_file(io.BytesIO(TOO_LONG[kind].encode()), "")
    assert (first.title, last.title) == ("A", "B")
    assert "limit of 2,000 characters" in skipped.reason


def test_xml_is_limited_by_the_record_and_not_by_the_file(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_SOURCE_CHARS", 20_000)
    papers = "".join(article(pmid, "A") for pmid in range(1, 201))
    content = f"<PubmedArticleSet>{papers}<PubmedArticle>{'<a/>' * 20_000}"
    *records, skipped = read_file(io.BytesIO(content.encode()), "")
    assert (len(records), skipped.where) == (200, "record 201")
    assert "limit of 20,000 characters" in skipped.reason


async def test_too_many_values_are_refused_in_a_body_and_in_a_session(api, monkeypatch):
    assert (await api.ask("," * 30_000))["status"] == "done"
    refusal = await api.post("/agents/a/watches", 413, phases=[0] * limits.JSON_BODY_VALUES)
    assert "20,000 JSON values" in refusal["error"]["message"]

    monkeypatch.setattr(limits, "CHAT_BODY_VALUES", 10)
    growing = CHAT | {"session_id": "s"}
    replies = [await call(api, "POST", "/v1/chat/completions", json=growing) for _ in range(4)]
    assert (replies[0][0], replies[-1][0]) == (200, 413)
    assert "session is at the limit of 10 JSON values" in replies[-1][1]


async def test_an_agent_refuses_tools_and_results_over_their_limits(api, monkeypatch):
    monkeypatch.setattr(limits, "CLIENT_TOOLS_BYTES", 100)
    monkeypatch.setattr(limits, "CLIENT_RESULT_CHARS", 100)
    function = {"name": "f", "description": "x" * 100, "arguments": "{}"}
    made = {"id": "c", "type": "function", "function": function}
    result = {"role": "tool", "tool_call_id": "c", "content": "x" * 101}
    messages = [*CHAT["messages"], {"role": "assistant", "tool_calls": [made]}, result]
    for param, value in {"tools": [made], "messages": messages}.items():
        status, text = await call(api, "POST", "/v1/chat/completions", json=CHAT | {param: value})
        assert (status, json.loads(text)["error"]["param"]) == (413, param)


async def test_the_longest_query_fits_a_url_and_endless_headers_do_not(api, monkeypatch):
    assert (await api.get("/library", q="\U0001f9ec" * limits.QUERY_CHARS))["total"] == 0
    monkeypatch.setattr(limits, "HEAD_BYTES", 2**10)
    reader, writer = await asyncio.open_connection(URL(api.url).host, URL(api.url).port)
    writer.write(b"GET /health HTTP/1.1\r\nCookie: " + b"a" * 2**11)
    head, _, body = (await reader.read()).partition(b"\r\n\r\n")
    writer.close()
    assert head.startswith(b"HTTP/1.1 413")
    assert "limit of 1 KB" in json.loads(body)["error"]["message"]


async def test_results_stop_at_their_limit_and_say_so(api, monkeypatch):
    monkeypatch.setattr(limits, "RESULT_CHARS", 25_000)
    papers = [{"pmid": n, "title": f"Gout {n}", "abstract": "x" * 10_000} for n in range(1, 5)]
    await api.upload("\n".join(map(json.dumps, papers)))
    for path in ("/library", "/library?q=gout+boys", "/search?q=gout&sources=library"):
        found = await api.get(path)
        assert (found["total"], len(found["records"])) == (4, 2)
        assert "first 2 results" in found["warnings"][-1]


async def test_past_the_limit_on_cited_text_only_an_agents_answer_is_checked(
    api, model, monkeypatch
):
    monkeypatch.setattr(limits, "CITED_CHARS", 40)
    papers = [{"pmid": n, "title": f"T{n}", "abstract": f"It had {n}20 boys."} for n in (1, 2, 3)]
    await api.upload("\n".join(map(json.dumps, papers)))
    text = "".join(f"It had 120 boys. [PMID:{n}]\n\n" for n in (1, 2, 3, 1))
    assert "in parts" in (await api.post("/check", 413, text=text))["error"]["message"]
    model.otherwise["interaction"] = say(text)
    claims = (await api.ask("Go"))["message"].split("\n\n")[:4]
    assert ["\u26a0" in claim for claim in claims] == [False, True, True, False]

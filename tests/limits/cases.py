"""For memory.py: each limit, in the shapes that cost most. The texts are made up."""

import asyncio
import io
import itertools
import json
import random
import time

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject

from rounds_contracts import ao, limits
from rounds_contracts.watches import MOST_WATCHES
from rounds_notifier import feed
from tests.support.ao import PROCESS, tags
from tests.support.api import eventually
from tests.support.model import Gate, delegate, say, tool, use
from tests.support.pdf import pdf

CASES = []
JSON = {"Content-Type": "application/json"}
# Four bytes in UTF-8 and in Python's memory, and twelve as a JSON escape.
WIDE = "\U0001f9ec"
CLAIM = "It had 120 boys. [PMID:1]\n"
PAPER = json.dumps({"pmid": 1, "title": "Gout", "abstract": "It had 120 boys."})
REFUSAL_SECONDS = 5


def case(function):
    CASES.append(function)
    return function


def prose(chars, seed=0):
    words = random.Random(seed).choices(range(20_000), k=chars // 3)
    return " ".join(f"w{word}" for word in words)[:chars]


def filled(size, start, part, end):
    """Exactly `size` bytes, the last of them spaces."""
    whole = start + part * ((size - len(start) - len(end)) // len(part)) + end
    return whole.ljust(size)


async def send(stack, path, expect, naming="", method="POST", **options):
    """A path is the workspace's, unless it starts with /v1. A refusal must be quick."""
    url = (stack.api.url if path.startswith("/v1") else stack.api.base) + path
    if isinstance(options.get("data"), bytes):
        options["data"] = io.BytesIO(options["data"])
    began = time.monotonic()
    async with stack.api.session.request(method, url, headers=JSON, **options) as response:
        text = await response.text()
    assert (response.status, naming in text) == (expect, True), f"{response.status} {text[:200]}"
    assert expect < 400 or time.monotonic() - began < REFUSAL_SECONDS, "a slow refusal"
    return text


@case
async def idle(stack):
    pass


@case
async def message(stack):
    await stack.api.create("dmd")
    longest = WIDE * limits.MESSAGE_CHARS
    stack.model.script("interaction", use(delegate("dmd", longest)), say("Done"))
    await stack.api.ask(longest)
    await send(stack, "/message", 413, "100,000", json={"message": f"{longest}!"})


@case
async def json_body(stack):
    many = b"0," * (limits.JSON_BODY_VALUES - 10)
    body = (b'{"message":"Hi","more":[%b0]}' % many).ljust(limits.JSON_BODY_BYTES)
    await send(stack, "/message", 200, data=body)
    await send(stack, "/message", 413, "2 MB", data=body + b" ")
    faulty = filled(limits.JSON_BODY_BYTES, b'{"query":"a","phases":[', b"0,", b"0]}")
    await stack.api.create("dmd")
    await send(stack, "/agents/dmd/watches", 413, "20,000", data=faulty)
    await send(stack, "/agents/dmd/watches", 400, data=b'{"query":"a","phases":[%b0]}' % many)


@case
async def query(stack):
    await stack.api.upload(PAPER)
    longest = prose(limits.QUERY_CHARS)
    await send(stack, "/search", 200, method="GET", params={"q": longest})
    await send(stack, "/search", 413, "20,000", method="GET", params={"q": f"{longest}!"})


@case
async def request_head(stack):
    await send(stack, "/search", 200, method="GET", params={"q": WIDE * limits.QUERY_CHARS})
    host, port = stack.api.url.removeprefix("http://").split(":")
    reader, writer = await asyncio.open_connection(host, port)
    writer.write(
        b"GET /health HTTP/1.1\r\nHost: localhost\r\nCookie: " + b"a" * 2**26 + b"\r\n\r\n"
    )
    try:
        assert b" 413 " in (line := await reader.readline()), line
    finally:
        writer.transport.abort()


@case
async def checked_text(stack):
    await stack.api.upload(PAPER)
    unknown = "".join(f"It had boys. [PMID:{n}]\n" for n in range(2, limits.LOOKED_UP_IDS + 3))
    await send(stack, "/check", 200, "200", json={"text": unknown})
    for part, path in itertools.product((CLAIM, "- A\n", "[PMID:1]"), ("/check", "/render")):
        text = filled(limits.CHECKED_CHARS, CLAIM, part, "")
        await send(stack, path, 200, json={"text": text})
    await send(stack, "/check", 413, "500,000", json={"text": f"{text}!"})


@case
async def agent_file(stack):
    await stack.api.upload(PAPER)
    await stack.api.create("dmd")
    paragraphs = (f"{prose(400, seed)}.\n\n" for seed in range(25_800))
    content = CLAIM + "".join(paragraphs)
    sizes = {"a.md": content, "b.md": "x" * (limits.AGENT_FILE_BYTES + 1)}
    stack.model.script(
        "dmd", use(*(tool("write_file", path=p, content=c) for p, c in sizes.items()))
    )
    assert len((await stack.api.ask("Go", "dmd"))["files"]) == 1
    assert "limit of 10 MB" in (await stack.api.said("tool", "dmd"))[-1]
    await send(stack, "/agents/dmd/files/a.md", 200, CLAIM.strip(), method="GET")
    await send(stack, "/agents/dmd/export?format=html", 200, method="GET")


@case
async def upload_of_abstracts(stack):
    texts = [prose(1500, seed) for seed in range(1000)]
    papers = ({"pmid": n, "title": f"T{n}", "abstract": texts[n % 1000]} for n in range(1, 134_000))
    body = "\n".join(map(json.dumps, papers)).encode().ljust(limits.UPLOAD_BYTES, b"\n")
    await send(stack, "/library", 200, '"added":133999', data=body)
    await send(stack, "/library", 413, "200 MB", data=body + b"\n")


def one_huge_record(name, *parts):
    async def upload(stack):
        body = filled(limits.UPLOAD_BYTES, *parts)
        await send(stack, "/library", 200, "over the limit of", data=body)

    upload.__name__ = f"upload_of_one_{name}"
    case(upload)


one_huge_record("note", b"", b"word ", b"")
one_huge_record("json_line", b'{"title":"T","authors":[', b'"Li B",', b'"Wu C"]}')
one_huge_record("ris_record", b"TY  - JOUR\nTI  - T\n", b"AU  - Li B\n", b"ER  - \n")
one_huge_record("medline_record", b"PMID- 1\nTI  - T\n", b"AU  - Li B\n", b"")
one_huge_record("csv_row", b"Title,Abstract\nT,", b"Li,", b"\n")
one_huge_record("csv_row_of_lines", b"Title,Abstract\nT,", b'"L\ni",', b"\n")
one_huge_record(
    "xml_record",
    b"<PubmedArticleSet><PubmedArticle>",
    b"<a/>",
    b"</PubmedArticle></PubmedArticleSet>",
)


@case
async def upload_of_the_most_markup_that_is_read(stack):
    for parts in (
        (b'{"title":"T","more":[', b"{},", b"{}]}"),
        (b'{"title":"T","authors":[', b"0,", b"0]}"),
        (b'{"title":"T","authors":[', b'"Li",', b'"Li"]}'),
        (b"TY  - JOUR\nTI  - T\n", b"AU  - Li\n", b"ER  - \n"),
        (b"Title,Abstract\nT,", b"Li,", b"\n"),
    ):
        await send(stack, "/library", 200, data=filled(limits.RECORD_SOURCE_CHARS - 1, *parts))
    await send(stack, "/library", 200, method="GET")


@case
async def upload_of_a_pdf(stack):
    writer, file = PdfWriter(io.BytesIO(pdf(*[prose(2000)] * 900))), io.BytesIO()
    writer.add_attachment("scan", random.Random(0).randbytes(limits.UPLOAD_BYTES - 2**22))
    writer.write(file)
    await send(stack, "/library", 200, '"added":1', data=file.getvalue())


@case
async def upload_of_a_pdf_drawing(stack):
    writer, file = PdfWriter(io.BytesIO(pdf(prose(100), "A plot"))), io.BytesIO()
    drawing = DecodedStreamObject()
    drawing.set_data(b"1 1 m 2 2 l S\n" * 5_000_000)
    writer.pages[1].replace_contents(drawing.flate_encode())
    writer.write(file)
    await send(stack, "/library", 200, data=file.getvalue())


@case
async def longest_records_in_one_search(stack):
    text = prose(limits.RECORD_CHARS - 100)
    papers = [{"pmid": n, "title": f"Gout {n}", "abstract": text} for n in range(1, 101)]
    await send(
        stack, "/library", 200, '"added":100', data="\n".join(map(json.dumps, papers)).encode()
    )
    await send(stack, "/library", 200, "2,000,000", data=f"{text}{'x' * 101}".encode())
    for path in ("/library?limit=100", "/search?q=gout&sources=library&limit=100"):
        await send(stack, path, 200, "Gout", method="GET")
    await send(stack, "/library?limit=101", 400, "100", method="GET")


@case
async def longest_records_in_one_check(stack):
    text = " ".join(f"{prose(199, seed)}." for seed in range(limits.RECORD_CHARS // 202))
    papers = [{"pmid": n, "title": f"Gout {n}", "abstract": f"{n}. {text}"} for n in range(1, 6)]
    await stack.api.upload("\n".join(map(json.dumps, papers)))
    claims = [f"It had 120 boys. [PMID:{paper['pmid']}]\n" for paper in papers]
    await send(stack, "/check", 200, json={"text": "".join(claims[:-1])})
    await send(stack, "/check", 413, "8,000,000", json={"text": "".join(claims)})


def chat(start, part, end):
    return filled(limits.CHAT_BODY_BYTES, b'{"model":"scripted",' + start, part, end)


@case
async def chat_of_one_text(stack):
    start = f'"session_id":"s","messages":[{{"role":"user","content":"{WIDE}'.encode()
    body = chat(start, b"word ", b'"}]}')
    stack.model.otherwise["client"] = say("Read")
    await send(stack, "/v1/chat/completions", 200, data=body)
    await send(stack, "/v1/sessions/s", 200, method="GET")
    await send(stack, "/v1/chat/completions", 413, "32 MB", data=body + b" ")
    more = {
        "model": "scripted",
        "session_id": "s",
        "messages": [{"role": "user", "content": CLAIM}],
    }
    await send(stack, "/v1/chat/completions", 413, "32 MB", json=more)


@case
async def chat_of_short_messages(stack):
    one = b'{"role":"user","content":"%b"}' % (b"word " * 20)
    most = b",".join([one] * (limits.CHAT_BODY_VALUES // 3 - 2))
    stack.model.otherwise["client"] = say("Read")
    await send(stack, "/v1/chat/completions", 200, data=chat(b'"messages":[%b]' % most, b" ", b"}"))
    for end, part in ((b"{}]}", b"{},"), (b'""]}', b'"",')):
        body = chat(b'"messages":[', part, end)
        await send(stack, "/v1/chat/completions", 413, "500,000", data=body)
    faulty = b'"messages":[],"stop":[%b0]' % (b"0," * (limits.CHAT_BODY_VALUES - 10))
    await send(stack, "/v1/chat/completions", 422, data=chat(faulty, b" ", b"}"))


@case
async def chat_tools_and_results_for_an_agent(stack):
    def request(tool_bytes, *more):
        function = {"name": "f", "description": "x" * tool_bytes}
        messages = [{"role": "user", "content": "Go"}, *more]
        tools = [{"type": "function", "function": function}]
        return json.dumps({"model": "rounds", "messages": messages, "tools": tools}).encode()

    path, most = "/v1/chat/completions", limits.CLIENT_TOOLS_BYTES
    await send(stack, path, 413, "1 MB", data=request(most))
    stack.model.otherwise["summary"] = say("So far")
    for _ in range(5):
        stack.model.script("interaction", use(tool("f")), say("Read"))
        asked = json.loads(await send(stack, path, 200, data=request(most - 100)))
        reply = asked["choices"][0]["message"]
        content = WIDE + "x" * (limits.CLIENT_RESULT_CHARS - 1)
        result = {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": content}
        await send(stack, path, 200, "Read", data=request(most - 100, reply, result))
    result["content"] += "!"
    await send(stack, path, 413, "10,000,000", data=request(1, reply, result))


@case
async def mailbox_history_and_feed(stack):
    api, longest = stack.api, prose(limits.MESSAGE_CHARS)
    stack.model.script("interaction", say("First", gate=(gate := Gate())))
    stack.model.otherwise["summary"] = say("So far")
    await api.begin("First")
    await gate.reached.wait()
    turns = [await api.begin(longest) for _ in range(limits.WAITING_MESSAGES)]
    await send(stack, "/message", 429, "1,000", json={"message": "One more"})
    gate.open()
    while (await api.finish(turns[-1]))["status"] != "done":
        stack.model.requests.clear()
    assert len(await api.said("assistant")) == limits.WAITING_MESSAGES + 1
    await send(stack, "/messages?limit=1001", 400, "1000", method="GET")

    async def has_overflowed():
        """Events this long reach the feed well after their turns."""
        async with api.session.get(f"{api.base}/events?after=0") as events:
            return b"event: reset" in await events.content.readexactly(feed.MOST_BYTES - 2**20)

    await eventually(has_overflowed, 300)


@case
async def model_calls(stack):
    await stack.api.create("dmd")
    stack.model.otherwise["dmd"] = lambda _: use(tool("list_files"))
    assert "25 model calls" in (await stack.api.ask("Go", "dmd", expect=502))["message"]


@case
async def watches(stack):
    await stack.api.create("dmd")
    for seed in range(MOST_WATCHES + 1):
        expect = (201, "") if seed < MOST_WATCHES else (413, "100")
        wanted = {"query": prose(limits.QUERY_CHARS, seed)}
        await send(stack, "/agents/dmd/watches", *expect, json=wanted)
    await send(stack, "/watches", 200, method="GET")


@case
async def ao_writes_and_approvals(stack):
    write = {"processId": PROCESS, "tags": tags(A="a" * 3000), "data": WIDE * limits.MESSAGE_CHARS}
    await send(stack, "/ao/send", 200, '"done"', json=write)
    await send(stack, "/ao/send", 413, "100,000", json=write | {"data": f"{write['data']}!"})
    await send(
        stack, "/ao/send", 413, "4,096", json=write | {"tags": tags(A="a" * 3000, B="b" * 3000)}
    )
    code = "-" * ao.CODE_CHARS
    await send(stack, "/ao/eval", 200, '"done"', json={"processId": PROCESS, "code": code})
    await send(stack, "/ao/eval", 413, "10,000", json={"processId": PROCESS, "code": f"{code}-"})
    stack.model.otherwise["summary"] = say("So far")
    for _ in range(ao.WAITING_APPROVALS + 1):
        stack.model.script("interaction", use(tool("sendAOMessage", **write)))
        await stack.api.ask("Go")
    assert "100 waiting approvals" in (await stack.api.said("tool"))[-1]
    assert len((await stack.api.get("/approvals"))["approvals"]) == ao.WAITING_APPROVALS

"""A workspace in which every feature has been used, and ways to see all that is stored."""

import hashlib
import io
import json
import zipfile

from tests.support.ao import PROCESS, tags
from tests.support.api import eventually
from tests.support.model import delegate, say, tool, use

MARKER = "zorbamab"
WEATHER = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}
WRITE = {"processId": PROCESS, "tags": tags(Action="Stamp"), "data": MARKER}


def library(*numbers):
    papers = (
        {"pmid": n, "title": f"Trial {n} of {MARKER}", "abstract": "Gout flares fell."}
        for n in numbers
    )
    return "".join(f"{json.dumps(paper)}\n" for paper in papers)


async def use_everything(api, model, pubmed):
    """Needs the AO tools. Everything that it stores holds the marker, or is named by it."""
    pubmed.add(7, f"{MARKER} in gout", "Urate fell.")
    await api.upload(library(1, 2), f"{MARKER}.jsonl")
    await api.create("gout", "asthma")
    model.script("interaction", use(delegate("gout", f"Study {MARKER}")))
    model.script(
        "gout",
        use(tool("search_sources", query=MARKER), tool("read_source", id="PMID:7")),
        use(tool("write_file", path="reports/Sjögren.md", content=f"{MARKER} [PMID:7]")),
        use(tool("write_file", path="reports/Sjögren.md", content=f"{MARKER}\r\n\0 [PMID:1]")),
        use(tool("message_to_interaction_agent", message=f"News of {MARKER}")),
        use(tool("send_message", message=f"Which {MARKER}?", is_question=True)),
    )
    [question] = (await api.ask(f"Is {MARKER} safe?", id="first"))["questions"]
    model.script("gout", use(tool("ignore_records", ids=["PMID:9"])), say("Urate fell [PMID:7]"))
    await api.ask(f"Oral {MARKER}", reply_to=question["id"])

    watch = await api.post("/agents/gout/watches", 201, query=MARKER, sources=["pubmed"])
    await api.post(f"/agents/gout/watches/{watch['id']}/run")
    for _ in range(2):
        model.script("gout", use(tool("sendAOMessage", **WRITE)), say("I have asked."))
        await api.ask(f"Record {MARKER}", "gout")
    approval = (await api.get("/approvals"))["approvals"][0]
    await api.post(f"/approvals/{approval['id']}", approve=True)

    async def has_heard():
        return any("approved AO write" in relay for relay in await api.relays())

    await eventually(has_heard)
    for agent in ("interaction", "asthma"):
        model.script(agent, use(tool("send_message", message=f"More {MARKER}?", is_question=True)))
        await api.ask(MARKER, agent)

    # A call to the client's own tool stays open, and so the relay after it is held.
    model.script("interaction", use(tool("weather")))
    name = api.base.rpartition("/")[2]
    chat = {"model": f"rounds/{name}", "messages": [{"role": "user", "content": MARKER}]}
    async with api.session.post(f"{api.url}/v1/chat/completions", json=chat | {"tools": [WEATHER]}):
        pass
    model.script("gout", use(tool("message_to_interaction_agent", message=f"Held {MARKER}")))
    await api.ask("Tell", "gout")
    return watch["id"]


async def everything_in(redis):
    """All of Redis, by key."""
    readers = {
        "string": redis.get,
        "hash": redis.hgetall,
        "set": redis.smembers,
        "list": lambda key: redis.lrange(key, 0, -1),
        "zset": lambda key: redis.zrange(key, 0, -1),
    }
    kinds = {key: await redis.type(key) for key in await redis.keys()}
    return {key: await readers[kind](key) for key, kind in kinds.items() if kind != "none"}


async def traces_of(word, redis, folder):
    """The keys and files that hold the word, or are named by it."""
    keys = [key for key, value in (await everything_in(redis)).items() if word in f"{key} {value}"]
    files = [
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if any(name in str(path.relative_to(folder)) for name in (word, word.encode().hex()))
        or (path.is_file() and word.encode() in path.read_bytes())
    ]
    return keys + files


async def backup_of(api, expect=200, **params):
    async with api.session.get(f"{api.base}/backup", params=params) as response:
        content = await response.read()
    assert response.status == expect, content
    return content if expect == 200 else json.loads(content)["error"]


async def restore(api, backup, expect=200):
    reply = await api.request("POST", "/restore", expect, data=io.BytesIO(backup))
    return reply.get("error", reply)


def members_of(backup):
    with zipfile.ZipFile(io.BytesIO(backup)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def rows_of(backup, service):
    return [json.loads(line) for line in members_of(backup)[f"{service}.jsonl"].splitlines()]


def with_rows(backup, service, rows):
    """Another backup, whose checksums are right."""
    members = members_of(backup)
    part = "".join(f"{json.dumps(row)}\n" for row in rows).encode()
    manifest = json.loads(members["manifest.json"])
    sums = {"rows": len(rows), "bytes": len(part), "sha256": hashlib.sha256(part).hexdigest()}
    manifest["parts"][service] = sums
    return zipped(members | {f"{service}.jsonl": part, "manifest.json": json.dumps(manifest)})

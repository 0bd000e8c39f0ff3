"""A large import, and what a search then costs and finds. See docs/sources.md."""

import argparse
import asyncio
import json
import random
import re
import statistics
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Any

import aiohttp
import psutil
import sides

from rounds.client import Client
from rounds.stack import servers

SMALL, LARGE = 10_000, 100_000
SENTENCES_EACH = 9
Json = dict[str, Any]


class Rounds:
    """A fresh `rounds up`, whose only source is the library."""

    def __init__(self, url: str, session: aiohttp.ClientSession, pid: int) -> None:
        self._url, self._session, self._process = url, session, psutil.Process(pid)

    def memory_mb(self) -> float:
        return self._process.memory_info().rss / 2**20

    async def add(self, workspace: str, path: Path, records: int) -> list[int]:
        """The progress that was reported."""
        progress: list[int] = []
        async with aclosing(Client(self._url, workspace)) as client:
            report = await client.add(path, progress.append)
        assert (report.added, report.skipped) == (records, []), report
        return progress

    async def best(self, workspace: str, query: str) -> str | None:
        params = {"q": query, "sources": "library"}
        records = (await self.request("GET", f"{workspace}/search", params=params))["records"]
        return records[0]["pmid"] if records else None

    async def turn(self, workspace: str) -> None:
        """The research agent searches this library, reads, writes its report and answers."""
        body = {"message": "Research mammography screening"}
        turn = await self.request("POST", f"{workspace}/message", json=body)
        assert (turn["status"], bool(turn["sources"])) == ("done", True), turn

    async def request(self, method: str, path: str, **options: Any) -> Json:
        url = f"{self._url}/agents/interaction/{path}"
        async with self._session.request(method, url, raise_for_status=True, **options) as reply:
            return await reply.json()


@asynccontextmanager
async def running(folder: Path) -> AsyncIterator[Rounds]:
    settings = {"data": folder, "port": servers.free_port(), "sources": "library"}
    with sides.started(sys.executable, "-m", "rounds", "up", **settings) as process:
        assert any("is running" in line for line in process.stdout)
        async with aiohttp.ClientSession() as session:
            yield Rounds(f"http://127.0.0.1:{settings['port']}", session, process.pid)


def abstract_of(record: Json) -> str:
    """With no title and no conclusion."""
    return " ".join(" ".join(section["text"] for section in record["sections"]).split())


def write_ris(path: Path, records: Iterator[tuple[object, str, str]]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        for pmid, title, abstract in records:
            file.write(f"TY  - JOUR\nTI  - {title}\nAB  - {abstract}\nPM  - {pmid}\nER  - \n")
    return path


def shuffled(corpus: list[Json], count: int) -> Iterator[tuple[object, str, str]]:
    """Records made of real sentences, so that words are about as common as in real abstracts."""
    pool = [s for record in corpus for s in re.split(r"(?<=\.) (?=[A-Z])", abstract_of(record))]
    chance = random.Random(0)
    for number in range(count):
        title, *sentences = chance.sample(pool, SENTENCES_EACH + 1)
        yield 10**9 + number, f"{title[:100]} {number}", " ".join(sentences)


async def seconds(work: Awaitable[object]) -> float:
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def measure_import(rounds: Rounds, workspace: str, path: Path, count: int) -> None:
    idle = statistics.median([await seconds(rounds.turn(workspace)) for _ in range(5)])
    size = (await asyncio.to_thread(path.stat)).st_size >> 20
    before = peak = rounds.memory_mb()
    began, adding = time.perf_counter(), asyncio.create_task(rounds.add(workspace, path, count))
    turns: list[float] = []

    async def converse() -> None:
        while not adding.done():
            turns.append(await seconds(rounds.turn(workspace)))
            await asyncio.wait([adding], timeout=2)

    conversing = asyncio.create_task(converse())
    while not (await asyncio.wait([adding], timeout=0.05))[0]:
        peak = max(peak, rounds.memory_mb())
    took = time.perf_counter() - began
    await conversing
    print(
        f"{count:,} records, {size} MB: {took:.0f} s, "
        f"{len(adding.result())} progress reports, memory {before:.0f} to {peak:.0f} MB; "
        f"{len(turns)} turns meanwhile, median {statistics.median(turns):.2f} s, "
        f"slowest {max(turns):.2f} s, against {idle:.2f} s before",
        flush=True,
    )


async def measure_search(rounds: Rounds, corpus: list[Json]) -> None:
    costs: dict[int, list[float]] = {SMALL: [], LARGE: []}
    # In turns, so that a machine that slows down slows both.
    for record in corpus[:200]:
        for count, times in costs.items():
            times.append(await seconds(rounds.best(f"w{count}", record["question"])))
    small, large = (1000 * statistics.mean(times) for times in costs.values())
    print(f"A search: {small:.0f} ms and {large:.0f} ms, a ratio of {large / small:.1f}")


async def main(corpus: list[Json], folder: Path, only_ranking: bool) -> None:
    real = write_ris(folder / "real.ris", ((r["pmid"], "-", abstract_of(r)) for r in corpus))
    async with running(folder / "data") as rounds:
        await rounds.add("real", real, len(corpus))
        first = [await rounds.best("real", r["question"]) == r["pmid"] for r in corpus]
        print(f"Own abstract first: {sum(first)} of {len(first)}, {statistics.mean(first):.1%}")
        if only_ranking:
            return
        for count in (SMALL, LARGE):
            await rounds.add(f"w{count}", real, len(corpus))
            path = write_ris(folder / "made.ris", shuffled(corpus, count))
            await measure_import(rounds, f"w{count}", path, count)
        await measure_search(rounds, corpus)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pubmedqa", type=Path, help="JSON Lines with pmid, question and sections")
    parser.add_argument("--only-ranking", action="store_true")
    options = parser.parse_args()
    records = [json.loads(line) for line in options.pubmedqa.read_bytes().splitlines()]
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(records, Path(scratch), options.only_ranking))

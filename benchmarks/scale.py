"""How Rounds holds up as turns, agents and journals grow. Name the parts to run, or none for all.

Each figure is a ratio to the same stack at a small size, or to the model's own time.
"""

import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sides
from redis import Redis
from sides import Load, Side
from workload import QUESTION

# Small, so that compaction is at work all through a run.
CONTEXT_TOKENS = 8000
MODEL_SECONDS, CALLS_PER_TURN = 5, 4


@contextmanager
def stack(conversations: int, history: int = 10, delay: float = 0) -> Iterator[tuple[Side, Path]]:
    with sides.model(delay) as url, tempfile.TemporaryDirectory() as folder:
        load = Load(url, Path(folder), history, conversations, CONTEXT_TOKENS)
        with sides.rounds(load) as side:
            yield side, load.folder


def listed(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.1f}" for name, value in figures.items())


def cpu_during(side: Side, seconds: float = 0, turns: int = 0) -> float:
    before = sum(side.cpu_seconds().values())
    side.run(turns, False)
    time.sleep(seconds)
    return sum(side.cpu_seconds().values()) - before


def growth() -> None:
    """Stored bytes and resident memory over 20,000 turns."""
    with stack(20) as (side, folder), Redis.from_url(side.redis_url) as redis:

        def stored() -> int:
            keys = redis.scan_iter(count=1000)
            files = (f.stat().st_size for f in (folder / "files").rglob("*") if f.is_file())
            kept = (key for key in keys if not key.startswith(b"nf:feed:"))
            return sum(redis.memory_usage(key, samples=0) or 0 for key in kept) + sum(files)

        before = stored()
        for done in range(2000, 20_001, 2000):
            side.run(100, True)
            added, before = stored() - before, stored()
            print(f"{done:,} turns: {added / 2000:,.0f} bytes each; MB: {listed(side.megabytes())}")


def idle() -> None:
    """What 10,000 agents cost while they do nothing."""
    with stack(20) as (side, _):
        side.run(5, True)
        for count in (0, 10_000):
            for number in range(count):
                agent = {"name": f"agent{number}", "description": QUESTION}
                sides.request(side.url, f"idle{number % 100}/agents", agent)
            time.sleep(2)
            share = cpu_during(side, seconds=30) / 30
            print(f"{count:,} idle agents: {share:.2%} of a core; MB: {listed(side.megabytes())}")


def journal() -> None:
    """A turn after 100,000 journal entries beside one after 200, both compacted."""
    with stack(1, history=200) as (short, _), stack(1, history=100_000) as (long, _):
        costs: list[list[float]] = [[], []]
        for side in (short, long):
            side.run(1, False)  # The seeded history has no summary yet.
        for _ in range(7):
            for side, cost in zip((short, long), costs, strict=True):
                cost.append(1000 * cpu_during(side, turns=50) / 50)
        ratio = statistics.median(b / a for a, b in zip(*costs, strict=True))
        few, many = map(statistics.median, costs)
        print(f"CPU ms a turn: {few:.1f} at 200 entries, {many:.1f} at 100,000; ratio {ratio:.2f}")


def busy() -> None:
    """Each process's CPU when 32 conversations keep the stack busy."""
    with sides.model() as url, tempfile.TemporaryDirectory() as folder:
        with sides.rounds(Load(url, Path(folder), 10, 32)) as side:
            side.run(2, True)
            before, turns = side.cpu_seconds(), len(side.run(30, True))
            each = {n: 1000 * (s - before[n]) / turns for n, s in side.cpu_seconds().items()}
        print(f"CPU ms a turn: {sum(each.values()):.1f}; {listed(each)}")


def crowd() -> None:
    """1,000 turns at once, on a model that takes 5 s for a call."""
    with stack(1000, delay=MODEL_SECONDS) as (side, _):
        ratios = [seconds / (MODEL_SECONDS * CALLS_PER_TURN) for seconds in side.run(1, True)]
        median, p95 = statistics.median(ratios), statistics.quantiles(ratios, n=20)[-1]
        print(f"To the model's time: median {median:.2f}, 95% {p95:.2f}, worst {max(ratios):.2f}")
        print(f"MB: {listed(side.megabytes())}")


if __name__ == "__main__":
    resource.setrlimit(
        resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    parts = {part.__name__: part for part in (growth, idle, journal, busy, crowd)}
    for name in sys.argv[1:] or parts:
        print(f"{name}: {parts[name].__doc__}", flush=True)
        parts[name]()

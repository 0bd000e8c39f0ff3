"""A delegated turn's CPU, and turns a second, beside two peers. See docs/performance.md."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import sides
from sides import Load, Side

PEERS = ("sdk", "langgraph")
OURS = "Rounds"
# Fewer conversations where the history is long, since a peer then takes a second for a turn.
CONVERSATIONS = {10: 30, 100: 20, 1000: 10}
WARM_STEPS = 4
AT_ONCE = 32

Start = Callable[[Load], AbstractContextManager[Side]]
Figures = dict[str, float]


def cpu_ms(side: Side, load: Load) -> float:
    """For each turn, of one in every conversation."""
    before = sum(side.cpu_seconds().values())
    side.run(1, False)
    time.sleep(0.3)  # The last turn's event is still to be confirmed.
    return 1000 * (sum(side.cpu_seconds().values()) - before) / load.conversations


def seconds(side: Side, load: Load) -> float:
    """For each turn, of two in every conversation, all at once."""
    began = time.perf_counter()
    side.run(2, True)
    return (time.perf_counter() - began) / (2 * load.conversations)


def measure(
    starts: dict[str, Start], take: Callable[[Side, Load], float], url: str, *sizes: int
) -> dict[str, Figures]:
    """The sides alternate in short steps, since a shared machine's speed drifts within seconds."""
    taken: dict[str, list[float]] = {name: [] for name in starts}
    with ExitStack() as stack:
        running = {}
        for name, start in starts.items():
            load = Load(url, Path(stack.enter_context(tempfile.TemporaryDirectory())), *sizes)
            running[name] = stack.enter_context(start(load))
        for _ in range(1 + WARM_STEPS):
            for name, side in running.items():
                taken[name].append(take(side, load))
                with build_opener(ProxyHandler({})).open(f"{url}/longest") as reply:
                    assert int(reply.read()) > load.history, "the history was not sent whole"
    warm = {name: statistics.mean(steps[1:]) for name, steps in taken.items()}
    return {n: {"cold": taken[n][0], "warm": warm[n], "rate": 1 / warm[n]} for n in starts}


def report(title: str, runs: list[dict[str, Figures]], figure: str) -> Figures:
    """Prints a row, with the ratio to whichever peer did better in each run."""
    best = max if figure == "rate" else min
    ratios = [run[OURS][figure] / best(run[peer][figure] for peer in PEERS) for run in runs]
    medians = {side: statistics.median(run[side][figure] for run in runs) for side in runs[0]}
    cells = " | ".join(f"{medians[side]:.1f}" for side in (OURS, *PEERS))
    spread = f"{statistics.median(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f})"
    print(f"| {title} | {cells} | {spread} |", flush=True)
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="has benchmarks/turn-peer.txt")
    parser.add_argument("--history", type=int, nargs="*", default=list(CONVERSATIONS))
    parser.add_argument("--conversations", type=int, help="for the CPU figures")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--one-process", action="store_true", help="as `rounds up` runs them")
    parser.add_argument("--plot", help="a PNG file to draw")
    options = parser.parse_args()
    starts: dict[str, Start] = {OURS: partial(sides.rounds, apart=not options.one_process)}
    starts |= {name: partial(sides.peer, options.peer_python, name) for name in PEERS}
    print("| | Rounds | Agents SDK | LangGraph | To the best peer (range) |\n|---|---|---|---|---|")
    with sides.model() as url:

        def in_turns(take: Callable[[Side, Load], float], *sizes: int) -> list[dict[str, Figures]]:
            return [measure(starts, take, url, *sizes) for _ in range(options.runs)]

        report(f"Turns a second, {AT_ONCE} conversations", in_turns(seconds, 10, AT_ONCE), "rate")
        warm = {}
        for history in options.history:
            runs = in_turns(cpu_ms, history, options.conversations or CONVERSATIONS.get(history, 6))
            warm[history] = report(f"CPU ms, {history:,} messages", runs, "warm")
            report(f"CPU ms, {history:,} messages, cold", runs, "cold")
    if options.plot:
        drawing = [options.peer_python, sides.HERE / "plot.py", json.dumps(warm), options.plot]
        subprocess.run(drawing, check=True)


if __name__ == "__main__":
    main()

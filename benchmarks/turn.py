"""The CPU that one delegated turn costs, beside the OpenAI Agents SDK. See docs/performance.md."""

import argparse
import statistics
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
import sides
from sides import Load, Side

WARM_SWEEPS = 4


def cpu_ms(side: Side, sweeps: int, load: Load) -> float:
    """For each turn."""

    def used() -> float:
        return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in side.pids)

    before = used()
    for _ in range(sweeps):
        side.sweep()
    time.sleep(0.1)  # The last turn's event is still on its way to the notifier.
    return 1000 * (used() - before) / (sweeps * load.conversations)


def measure(start, model_url: str, history: int, conversations: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        load = Load(model_url, Path(folder), history, conversations)
        with start(load) as side:
            figures = {"cold": cpu_ms(side, 1, load), "warm": cpu_ms(side, WARM_SWEEPS, load)}
    with build_opener(ProxyHandler({})).open(f"{model_url}/longest") as reply:
        assert int(reply.read()) > history, "the model was not sent the whole history"
    return figures


def compared(ours: list[float], theirs: list[float]) -> str:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    a, b, ratio = map(statistics.median, (ours, theirs, ratios))
    return f"{a:.1f} | {b:.1f} | {ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="has benchmarks/turn-peer.txt")
    parser.add_argument("--history", type=int, nargs="+", default=[10, 1000])
    parser.add_argument("--conversations", type=int, default=20)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    starts = {
        "peer": partial(sides.peer, options.peer_python),
        "one process": partial(sides.rounds, apart=False),
        "a process each": partial(sides.rounds, apart=True),
    }
    print("| History | Services in | Cache | Rounds, ms | SDK, ms | Ratio (range) |")
    print("|---|---|---|---|---|---|")
    with sides.started(sys.executable, sides.HERE / "instant_model.py") as model:
        url = model.stdout.readline().strip()
        for history in options.history:
            # In turns, so that a machine that slows down slows every side.
            runs = [
                {
                    n: measure(start, url, history, options.conversations)
                    for n, start in starts.items()
                }
                for _ in range(options.runs)
            ]
            for cache, layout in product(("warm", "cold"), list(starts)[1:]):
                ours, theirs = ([run[side][cache] for run in runs] for side in (layout, "peer"))
                print(
                    f"| {history:,} | {layout} | {cache} | {compared(ours, theirs)} |", flush=True
                )


if __name__ == "__main__":
    main()

"""The CPU that one delegated turn costs, beside the OpenAI Agents SDK. See docs/performance.md."""

import argparse
import statistics
import sys
import tempfile
import time
from functools import partial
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
            figures = {"first": cpu_ms(side, 1, load), "later": cpu_ms(side, WARM_SWEEPS, load)}
    with build_opener(ProxyHandler({})).open(f"{model_url}/longest") as reply:
        assert int(reply.read()) > history, "the model was not sent the whole history"
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="has benchmarks/requirements.txt")
    parser.add_argument("--history", type=int, nargs="+", default=[10, 1000])
    parser.add_argument("--conversations", type=int, default=20)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    starts = (sides.rounds, partial(sides.peer, options.peer_python))

    print(
        "| History | Turn | Rounds, CPU ms | SDK, CPU ms | Ratio (range) |\n|---|---|---|---|---|"
    )
    with sides.started(sys.executable, sides.HERE / "instant_model.py") as model:
        url = model.stdout.readline().strip()
        for history in options.history:
            # In turns, so that a machine that slows down slows both.
            runs = [
                [measure(start, url, history, options.conversations) for start in starts]
                for _ in range(options.runs)
            ]
            for kind in ("later", "first"):
                ours, theirs = ([run[side][kind] for run in runs] for side in (0, 1))
                ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
                a, b, ratio = map(statistics.median, (ours, theirs, ratios))
                spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
                row = f"| {history:,} | {kind} | {a:.1f} | {b:.1f} | {ratio:.2f} ({spread}) |"
                print(row, flush=True)


if __name__ == "__main__":
    main()

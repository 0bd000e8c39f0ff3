"""Runs Rounds under faults, and checks what came of it. See docs/faults.md."""

import argparse
import asyncio
import json
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from tests.chaos import checker, run
from tests.chaos.checker.figures import figures
from tests.chaos.mutations import MUTATIONS
from tests.chaos.plan import Shape

SHOWN = 5


def parse():
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="decides the messages and the faults")
    add("--turns", type=_positive, default=Shape.turns, help="messages to delegate")
    add("--faults", type=_positive, default=Shape.faults)
    add("--without", choices=MUTATIONS, help="run a copy of the source that lacks this safeguard")
    add("--keep", action="store_true", help="keep the record and logs of a run that passes too")
    add("--check", type=Path, metavar="RECORD", help="only judge an earlier run's record.json")
    return parser.parse_args()


def _positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def report(record):
    """Whether every rule holds."""
    for name, value in figures(record).items():
        print(f"{name}: {value}")
    found = checker.violations(record)
    for rule in checker.RULES:
        print(f"FAILED {rule}: {len(found[rule])}" if rule in found else f"ok     {rule}")
        for violation in found.get(rule, [])[:SHOWN]:
            print(f"         {violation[:300]}")
    return not found


async def stoppable(work):
    """So that being told to stop also ends the processes, some of which may be paused."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, asyncio.current_task().cancel)
    try:
        return await work
    except asyncio.CancelledError:
        sys.exit("Stopped before the end, so nothing was checked.")


def main():
    options = parse()
    if options.check:
        return report(json.loads(options.check.read_text()))
    sys.stdout.reconfigure(line_buffering=True)
    folder = Path(tempfile.mkdtemp(prefix=f"rounds-chaos-{options.seed}-"))
    print(f"Logs and data are in {folder}")
    shape = Shape(options.seed, options.turns, options.faults)
    record = asyncio.run(
        stoppable(run.record(shape, folder, MUTATIONS.get(options.without, ()), print))
    )
    (folder / "record.json").write_text(json.dumps(record))
    passed = report(record)
    if passed and not options.keep:
        shutil.rmtree(folder)
    return passed


sys.exit(0 if main() else 1)

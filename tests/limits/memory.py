"""Sends input at each limit and past it, under the memory limits that deploy/ gives the services.

    .venv/bin/python -m tests.limits.memory [PART OF A CASE'S NAME ...]

Linux only. Each case has a new stack, so that no peak is an earlier case's.
"""

import asyncio
import re
import sys
import time
import traceback
from pathlib import Path

import aiohttp

from rounds.stack.run import PACKAGES
from tests.limits.apart import running_apart
from tests.limits.cases import CASES

MANIFESTS = Path(__file__).parents[2] / "deploy/base/services"
UNITS = {"Mi": 2**20, "Gi": 2**30}


def shipped_limit(service):
    manifest = (MANIFESTS / f"{service}.yaml").read_text()
    number, unit = re.search(r"limits: \{ memory: (\d+)(\w+)", manifest).groups()
    return int(number) * UNITS[unit]


def peak_mb(process):
    if process.returncode is not None:
        return "died"
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) >> 10


async def measure(case):
    caps = {service: shipped_limit(service) for service in PACKAGES}
    async with running_apart(caps, sources="library,pubmed") as stack:
        began, fault = time.monotonic(), ""
        try:
            await case(stack)
            assert (await stack.api.ask("Still there?"))["status"] == "done"
        except (AssertionError, aiohttp.ClientError, TimeoutError) as error:
            line = traceback.extract_tb(error.__traceback__)[:2][-1].lineno
            fault = f"FAILED at line {line}: {error!r:.300}"
        if starved := [name for name in PACKAGES if "MemoryError" in stack.log(name).read_text()]:
            fault += f" OUT OF MEMORY: {starved}"
        peaks = "".join(f"{peak_mb(process):>8}" for process in stack.processes.values())
        print(f"{case.__name__:36}{peaks}{time.monotonic() - began:8.1f}  {fault}", flush=True)
        return not fault


async def main(wanted):
    names = "".join(f"{service.removeprefix('tool-')[:7]:>8}" for service in PACKAGES)
    print(f"{'Peak resident MB':36}{names} seconds", flush=True)
    chosen = [case for case in CASES if not wanted or any(w in case.__name__ for w in wanted)]
    return all([await measure(case) for case in chosen])


if __name__ == "__main__":
    sys.exit(not asyncio.run(main(sys.argv[1:])))

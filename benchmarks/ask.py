"""A warm `rounds ask` against a bare Python script that sends the same message."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import sides
from workload import QUESTION, TEXT

from rounds.stack import state

BARE = """
import json, sys, urllib.request
body = json.dumps({"message": sys.argv[2]}).encode()
request = urllib.request.Request(sys.argv[1], body, {"Content-Type": "application/json"})
print(json.load(urllib.request.urlopen(request))["message"])
"""
LAUNCHER = Path(__file__).parents[1] / "rounds"


def seconds(command: list[object], environment: dict[str, str]) -> float:
    began = time.perf_counter()
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, check=True)
    assert TEXT.strip() in done.stdout.decode(), done
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=31)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder, sides.model() as model_url:
        with sides.rounds(sides.Load(model_url, Path(folder), 10, 3), apart=False) as side:
            assert state.read(Path(folder))
            environment = {"PATH": os.environ["PATH"], "ROUNDS_DATA": folder}
            url = f"{side.url}/agents/interaction/w1/message"
            commands = {
                "bare script": [sys.executable, "-c", BARE, url, QUESTION],
                "rounds ask": [Path(sys.executable).with_name("rounds"), "ask", "-ww2", QUESTION],
                "./rounds ask": [LAUNCHER, "ask", "-ww3", QUESTION],
            }
            times = [[seconds(c, environment) for c in commands.values()] for _ in range(runs + 1)]
        for column, name in enumerate(commands):
            took = median(row[column] for row in times[1:])
            ratio = median(row[column] / row[0] for row in times[1:])
            print(f"{name:14} {took * 1000:4.0f} ms  {ratio:.2f} of the bare script's")


if __name__ == "__main__":
    main()

"""Fails if the tests cover too few of the source's functions, lines or branches."""

import json
import sys
from pathlib import Path
from typing import Any

FLOORS = {"functions": 90, "lines": 85, "branches": 75}


def percentages(report: dict[str, Any]) -> dict[str, float]:
    totals = report["totals"]
    functions = [
        region["summary"]["covered_lines"] > 0
        for file in report["files"].values()
        for name, region in file["functions"].items()
        if name and region["summary"]["num_statements"]
    ]
    return {
        "functions": 100 * sum(functions) / len(functions),
        "lines": 100 * totals["covered_lines"] / totals["num_statements"],
        "branches": 100 * totals["covered_branches"] / totals["num_branches"],
    }


if __name__ == "__main__":
    covered = percentages(json.loads(Path(sys.argv[1]).read_bytes()))
    for kind, floor in FLOORS.items():
        print(f"{kind}: {covered[kind]:.1f}% covered, at least {floor}% required")
    sys.exit(any(covered[kind] < floor for kind, floor in FLOORS.items()))

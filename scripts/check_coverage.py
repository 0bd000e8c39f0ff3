"""Fails if the tests cover too few of the source's functions, lines or branches."""

import json
import sys
from pathlib import Path
from typing import Any

FLOORS = {"functions": 90, "lines": 85, "branches": 75}
WHOLLY_COVERED = "shared/rounds_shared/tool_messages"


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


def gaps_in(folder: str, report: dict[str, Any]) -> list[str]:
    files = {name: file for name, file in report["files"].items() if name.startswith(folder)}
    assert files, f"{folder} is not in the report"
    return [name for name, file in files.items() if file["summary"]["percent_covered"] < 100]


if __name__ == "__main__":
    report = json.loads(Path(sys.argv[1]).read_bytes())
    covered = percentages(report)
    for kind, floor in FLOORS.items():
        print(f"{kind}: {covered[kind]:.1f}% covered, at least {floor}% required")
    gaps = gaps_in(WHOLLY_COVERED, report)
    print(f"{WHOLLY_COVERED}: {', '.join(gaps) + ' not' if gaps else 'all'} wholly covered")
    sys.exit(bool(gaps) or any(covered[kind] < floor for kind, floor in FLOORS.items()))

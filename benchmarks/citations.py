"""Evaluates the citation checker on public corpora. See docs/citations.md."""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

from citation_cases import WORDINGS, Case, Paper, cases, papers

from rounds_research.citations.verdicts import check

HALVES = ("Tuning half", "Held-out half")
# The least and the most percent of each row's cases that may be flagged.
TARGETS = {
    "invented id": (100, 100),
    "retracted paper": (100, 100),
    "altered quotation": (100, 100),
    "nudged number": (98, 100),
    "swapped number": (98, 100),
    "own sentence": (0, 0),
    "conclusion": (0, 7),
    **{f"wrong direction, {wording}": (60, 100) for wording in WORDINGS},
    **{f"right direction, {wording}": (0, 8) for wording in WORDINGS},
    "respelled number": None,
}


def is_flagged(case: Case) -> bool:
    claims = check(case.text, {case.record.id: case.record})
    return any(claim.verdict == case.verdict for _, claim in claims)


def measure(half: list[Paper]) -> dict[str, tuple[int, int]]:
    """For each row, how many cases were flagged, and how many there were."""
    flagged, counted = Counter[str](), Counter[str]()
    for paper in half:
        for case in cases(paper):
            counted[case.row] += 1
            flagged[case.row] += is_flagged(case)
    return {row: (flagged[row], counted[row]) for row in TARGETS}


def meets(row: str, flagged: int, counted: int) -> bool:
    least, most = TARGETS[row] or (0, 100)
    return least * counted <= 100 * flagged <= most * counted


def seconds_for(half: list[Paper]) -> tuple[int, float]:
    """The length of one text with all these papers' cases, and the CPU time to check it."""
    text = "\n".join(f"- {case.text}" for paper in half for case in cases(paper))
    # A new title for each run, so that no record's index is found in the cache.
    known = {p.record.id: p.record.model_copy(update={"title": str(len(half))}) for p in half}
    start = time.process_time()
    list(check(text, known))
    return len(text), time.process_time() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="has pubmedqa.jsonl, evidence_inference.jsonl")
    corpora = parser.parse_args().corpora
    halves = [papers(corpora, half) for half in range(len(HALVES))]
    results = [measure(half) for half in halves]
    print(f"| Flagged | Target | {' | '.join(HALVES)} |\n|---|---|---|---|")
    for row, target in TARGETS.items():
        cells = [_cell(row, *result[row]) for result in results]
        print(f"| {row} | {_target(target)} | {' | '.join(cells)} |")
    print()
    for count in (20, 200):
        chars, seconds = seconds_for(halves[1][:count])
        print(f"{chars:,} characters citing {count} records: {seconds:.2f} CPU s")
    return 0 if all(meets(row, *result[row]) for result in results for row in TARGETS) else 1


def _cell(row: str, flagged: int, counted: int) -> str:
    missed = "" if meets(row, flagged, counted) else ", **missed**"
    return f"{flagged / counted:.1%} ({flagged:,} of {counted:,}){missed}"


def _target(target: tuple[int, int] | None) -> str:
    if target is None:
        return "none"
    least, most = target
    return f"{least}%" if least == most else f"{least}% or more" if least else f"{most}% or less"


if __name__ == "__main__":
    sys.exit(main())

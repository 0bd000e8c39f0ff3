"""Marks the claims that fail their check, where a reader sees them. No I/O."""

import re
from collections.abc import Mapping, Sequence

from rounds_contracts.checks import CheckedClaim, Reviewed
from rounds_contracts.citations import cited_ids
from rounds_contracts.records import Record
from rounds_research.citations.verdicts import check
from rounds_research.records import reference

MARK = "\u26a0 Citation check:"
MOST_LISTED = 20

_NOTES = re.compile(
    rf" ?\[{MARK} [^\[\]\n]*+\]"
    # A note on a file, which the runtime adds to each answer that passes the file on.
    r"|\n\nIn [^\n]{1,300}?: Citation check of version \d+: [^\n]*+"
)


def without_notes(text: str) -> str:
    """An agent may pass on or edit a text that was checked before; its marks are made anew."""
    return _NOTES.sub("", text)


def review(text: str, known: Mapping[str, Record], *, ids_only: bool = False) -> Reviewed:
    """The text must be `without_notes`, and then comes back from it unchanged."""
    pieces, failures, copied = [], [], 0
    for claim, checked in check(text, known, ids_only=ids_only):
        if checked.failed:
            pieces += [text[copied : claim.end], f" [{MARK} {_inert(checked.reason)}]"]
            failures.append(checked)
            copied = claim.end
    cited = {known[name].id: known[name] for name in cited_ids(text) if name in known}
    return Reviewed(
        text="".join(pieces) + text[copied:],
        sources=[reference(record) for record in cited.values()],
        failures=failures,
    )


def file_note(path: str, version: int, failures: Sequence[CheckedClaim]) -> str:
    """For a file that a mark would break."""
    reasons = list(dict.fromkeys(_inert(claim.reason) for claim in failures))
    more = [f"And {len(reasons) - MOST_LISTED} more."] if reasons[MOST_LISTED:] else []
    return (
        f"In {path}: Citation check of version {version}: {' '.join(reasons[:MOST_LISTED] + more)}"
    )


def _inert(reason: str) -> str:
    """A reason may repeat a DOI, which can hold what would end a cell or open a tag."""
    return re.sub(r"[|<>]", r"\\\g<0>", reason)

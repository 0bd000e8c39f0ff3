"""Flags the citations in a text that are unknown or retracted. No I/O."""

import re
from collections.abc import Mapping, Sequence

from rounds_contracts.citations import find_ids
from rounds_contracts.records import Record, Reviewed
from rounds_research.records import reference

UNKNOWN = "Citation check: never retrieved or imported here, so possibly invented: "
RETRACTED = "Citation check: retracted: "

_NOTE = re.compile(rf"\n\n(?:{UNKNOWN}|{RETRACTED})\S+(?:, \S+)*\.$", re.MULTILINE)
_BRACKETED = re.compile(r"\[[^\[\]]*\]")


def without_notes(text: str) -> str:
    """An agent may pass on or edit a text that was checked before; its notes are made anew."""
    return _NOTE.sub("", text)


def _notes(text: str, ids: Sequence[str], known: Mapping[str, Record]) -> list[str]:
    unknown = [name for name in ids if name not in known]
    if unknown:
        # A quoted sentence may name, say, its trial's number. That is no citation of the trial.
        quotable = {i for record in known.values() for i in find_ids(record.abstract)}
        quotable -= set(find_ids(" ".join(_BRACKETED.findall(text))))
        unknown = [name for name in unknown if name not in quotable]
    retracted = [name for name in ids if name in known and known[name].retracted]
    flagged = ((UNKNOWN, unknown), (RETRACTED, retracted))
    return [f"{note}{', '.join(names)}." for note, names in flagged if names]


def review(text: str, ids: Sequence[str], known: Mapping[str, Record]) -> Reviewed:
    """`ids` are the text's, and `known` holds those that the workspace has."""
    cited = {known[name].id: known[name] for name in ids if name in known}
    return Reviewed(
        text="\n\n".join([text, *_notes(text, ids, known)]),
        sources=[reference(record) for record in cited.values()],
    )

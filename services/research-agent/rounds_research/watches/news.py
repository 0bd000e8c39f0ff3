"""Compares records with what a watch has seen of them. No I/O."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from rounds_contracts.base import Frozen
from rounds_contracts.records import Record
from rounds_contracts.watches import Change, WatchSpec
from rounds_research.records import match_keys

Facts = dict[str, str | int | bool | None]

STOPPED = ("TERMINATED", "SUSPENDED", "WITHDRAWN")
_LABEL_SECTIONS = {"boxed_warning": "BOXED WARNING", "indications": "INDICATIONS AND USAGE"}
_APPROVED = re.compile(r"^SUBMISSION: ((?:Original|.*Efficacy).*, approved on .*)\.$", re.MULTILINE)
_NOTICES = {"ExpressionOfConcernIn": "concerns", "ErratumIn": "errata"}


class Kind(IntEnum):
    """In the order in which a digest tells them."""

    SAFETY = 0
    STOPPED = 1
    RESULTS = 2
    FDA = 3
    TRIAL = 4
    PAPER = 5
    STATUS = 6
    CORRECTION = 7
    MINOR = 8


class Snapshot(Frozen):
    """What is remembered of a record. A stored format."""

    id: str
    facts: Facts = {}


@dataclass(frozen=True)
class Item:
    kind: Kind
    record: Record
    change: Change | None = None
    """None for a record that is new."""


@dataclass
class Memory:
    """Snapshots by key, and those of them that this run has changed."""

    known: dict[str, Snapshot]
    updates: dict[str, Snapshot] = field(default_factory=dict)

    def note(self, key: str, snapshot: Snapshot) -> None:
        if self.known.get(key) != snapshot:
            self.known[key] = self.updates[key] = snapshot


def _compared(record: Record, facts: Facts, memory: Memory) -> list[Change] | None:
    """None if the record is new."""
    before = memory.known.get(record.id)
    # A reply that leaves a field out has not changed it.
    given = {name: value for name, value in facts.items() if value is not None}
    memory.note(record.id, Snapshot(id=record.id, facts=(before.facts if before else {}) | given))
    if before is None:
        return None
    return [
        Change(id=record.id, field=name, before=before.facts.get(name), after=value)
        for name, value in given.items()
        if value != before.facts.get(name) and (value or name in before.facts)
    ]


def of_trial(record: Record, memory: Memory, spec: WatchSpec) -> list[Item]:
    """A trial that leaves the wanted phase or status is reported once more, as it leaves."""
    facts: Facts = {
        "status": record.status,
        "phase": "/".join(record.phases) or None,
        "enrollment": record.enrollment,
        "results": record.has_results,
    }
    changes = _compared(record, facts, memory)
    earlier = {change.field: str(change.before) for change in changes or []}
    countries = [country.casefold() for country in record.countries]
    wanted_and_had: list[tuple[Sequence[str], Sequence[str | None]]] = [
        (spec.statuses, [record.status, earlier.get("status")]),
        (spec.phases, [*record.phases, *earlier.get("phase", "").split("/")]),
        (spec.age_groups, record.age_groups),
        ([country.casefold() for country in spec.countries], countries),
    ]
    if not all(not wanted or set(wanted) & set(had) for wanted, had in wanted_and_had):
        return []
    if changes is None:
        return [Item(Kind.TRIAL, record)]
    return [Item(_weight(change), record, change) for change in changes]


def _weight(change: Change) -> Kind:
    if change.field == "status" and change.after in STOPPED:
        return Kind.STOPPED
    if change.field == "status" and change.after in ("RECRUITING", "COMPLETED"):
        return Kind.STATUS
    return Kind.RESULTS if change.field == "results" and change.after else Kind.MINOR


def of_fda(record: Record, memory: Memory) -> list[Item]:
    """A label is watched by its text, since most new versions change only packaging."""
    facts: Facts
    if "Drug label" in record.publication_types:
        facts = {name: _fingerprint(record, label) for name, label in _LABEL_SECTIONS.items()}
    else:
        facts = {"approval": next(reversed(_APPROVED.findall(record.abstract)), "")}
    changes = _compared(record, facts, memory)
    if changes is None:
        return [Item(Kind.FDA if facts.get("approval", True) else Kind.MINOR, record)]
    return [
        Item(Kind.SAFETY if c.field == "boxed_warning" else Kind.FDA, record, c) for c in changes
    ]


def _fingerprint(record: Record, label: str) -> str:
    """A hash of the section's words, whatever their spacing and punctuation."""
    found = re.search(rf"^{label}: (.*)", record.abstract, re.MULTILINE)
    if not found:
        return ""
    words = " ".join(re.findall(r"\w+|[<>≤≥%]", found[1].casefold()))
    return hashlib.sha256(words.encode()).hexdigest()[:12]


def of_paper(record: Record, memory: Memory) -> list[Item]:
    """One work is news once, from whichever source and under whichever id it comes first."""
    keys = match_keys(record)
    linked = [f"PMID:{n.pmid}" for n in record.notices if n.type in ("UpdateOf", "PreprintOf")]
    found = {key: memory.known[key] for key in [*keys, *linked] if key in memory.known}
    same = [seen for key, seen in found.items() if not _is_namesake(key, seen, record)]
    only_preprint = all(seen.facts.get("preprint") for seen in same) and record.preprint
    snapshot = Snapshot(id=record.id, facts={"preprint": only_preprint})
    # Under a preprint's ids too, so that its publication is told only once.
    for key in [*keys, *(key for key in linked if not record.preprint)]:
        memory.note(key, snapshot)
    if not same:
        return [] if record.retracted else [Item(Kind.PAPER, record)]
    if not record.preprint and all(seen.facts.get("preprint") for seen in same):
        change = Change(id=record.id, field="published", before=same[0].id, after=record.id)
        return [Item(Kind.STATUS, record, change)]
    return []


def _is_namesake(key: str, seen: Snapshot, record: Record) -> bool:
    """Two journal papers with one title and two PMIDs are two works."""
    if not key.startswith("title:") or record.preprint or seen.facts.get("preprint"):
        return False
    return bool(record.pmid) and seen.id.startswith("PMID:") and seen.id != record.id


def notices_of(record: Record) -> dict[str, int]:
    counts = {name: sum(n.type == kind for n in record.notices) for kind, name in _NOTICES.items()}
    return {"retracted": record.retracted, **counts}


def of_notices(record: Record, memory: Memory, assumed: dict[str, int]) -> list[Item]:
    """`assumed` is what the user is taken to know, if the record has never been checked."""
    seen = memory.known.get(record.id)
    before = {name: int(count or 0) for name, count in seen.facts.items()} if seen else assumed
    # Sources lag behind each other, so a notice once seen is never unseen.
    now = {k: max(v, before.get(k, 0)) for k, v in notices_of(record).items()}
    memory.note(record.id, Snapshot(id=record.id, facts={**now}))
    changes = [
        Change(id=record.id, field=name, before=before.get(name, 0), after=value)
        for name, value in now.items()
        if value != before.get(name, 0)
    ]
    return [
        Item(Kind.CORRECTION if c.field == "errata" else Kind.SAFETY, record, c) for c in changes
    ]

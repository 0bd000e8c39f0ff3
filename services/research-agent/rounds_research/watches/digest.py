"""Words a run's news. It is built from records alone, so no model can alter or delay it. No I/O."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from rounds_contracts.records import Record
from rounds_research.watches.news import Item, Kind
from rounds_shared.markdown import inert

TITLE_CHARS = 130
# Safety news, stopped trials and results get the first; the others get the second.
MOST_LEADING, MOST_OTHERS = 20, 5
MOST_IN_REPORT = 300

_HEADINGS = {
    Kind.SAFETY: "Safety",
    Kind.STOPPED: "Trials stopped",
    Kind.RESULTS: "Results posted",
    Kind.FDA: "FDA",
    Kind.TRIAL: "New trials",
    Kind.PAPER: "New papers",
    Kind.STATUS: "Opened, completed or published",
    Kind.CORRECTION: "Corrections",
    Kind.MINOR: "Minor changes",
}
_COUNTED = {"enrollment": "enrolment"}
_TOLD = {
    "retracted": "Retracted",
    "concerns": "Expression of concern",
    "errata": "Erratum",
    "results": "Results",
    "boxed_warning": "Boxed warning changed",
    "indications": "Indications changed",
    "published": "Preprint now published",
}


def name(query: str) -> str:
    return f'"{inert(query)[:100]}"'


def digest(query: str, items: Sequence[Item]) -> str:
    parts = [f"News from the watch {name(query)}"]
    for kind, group in _grouped(items):
        if kind == Kind.MINOR:
            counts = Counter(item.change.field if item.change else "other" for item in group)
            told = ", ".join(f"{n} of {_COUNTED.get(field, field)}" for field, n in counts.items())
            parts.append(f"{_HEADINGS[kind]}: {told}.")
            continue
        most = MOST_LEADING if kind <= Kind.RESULTS else MOST_OTHERS
        lines = [f"{_HEADINGS[kind]} ({len(group)}):", *map(_line, group[:most])]
        lines += [f"- and {len(group) - most} more, in the report"] * (len(group) > most)
        parts.append("\n".join(lines))
    return "\n\n".join(parts)


def in_full(items: Sequence[Item]) -> str:
    """For the agent's report."""
    parts, room = [], MOST_IN_REPORT
    for kind, group in _grouped(items):
        lines = list(map(_line, group[:room]))
        room -= len(lines)
        lines += [f"- and {len(group) - len(lines)} more"] * (len(group) > len(lines))
        parts.append("\n".join([f"### {_HEADINGS[kind]}\n", *lines]))
    return "\n\n".join(parts)


def _grouped(items: Sequence[Item]) -> list[tuple[Kind, list[Item]]]:
    """Within a kind, later phases and larger studies come first."""

    def order(item: Item) -> tuple[int, int, int]:
        phase = max((int(p[-1]) for p in item.record.phases if p.startswith("PHASE")), default=0)
        return item.kind, -phase, -(item.record.enrollment or 0)

    by_kind = groupby(sorted(items, key=order), key=lambda item: item.kind)
    return [(kind, list(group)) for kind, group in by_kind]


def _line(item: Item) -> str:
    record = item.record
    title = inert(record.title).rstrip(".")
    if len(title) > TITLE_CHARS:
        title = f"{title[:TITLE_CHARS].rpartition(' ')[0] or title[:TITLE_CHARS]}…"
    what, about = _what(item), "; ".join(_about(item))
    return f"- {f'{what}: ' if what else ''}{title}{f' ({about})' if about else ''} [{record.id}]"


def _what(item: Item) -> str:
    change = item.change
    if change is None:
        return "Preprint" if item.record.preprint else ""
    if change.field == "enrollment":
        return f"Enrolment now {change.after}"
    if change.field in _TOLD:
        return _TOLD[change.field]
    return f"Now {_plain(change.after)}" if change.field != "approval" else inert(str(change.after))


def _about(item: Item) -> list[str]:
    record = item.record
    if not record.nct:
        return []
    facts = [_plain("/".join(phase for phase in record.phases if phase != "NA"))]
    if item.change is None:
        facts += [_plain(record.status), _size(record)]
    if item.kind == Kind.STOPPED:
        facts.append(
            inert(record.abstract.partition("\nWHY STOPPED: ")[2].partition("\n")[0])[:160]
        )
    return [fact for fact in facts if fact]


def _size(record: Record) -> str:
    return f"{record.enrollment} participants" if record.enrollment else ""


def _plain(code: object) -> str:
    words = inert(str(code or "")).replace("_", " ").lower()
    return words.replace("/phase", "/").replace("phase", "phase ")

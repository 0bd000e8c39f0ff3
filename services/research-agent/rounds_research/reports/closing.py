"""The end of a report, made of stored records and never of a model's words. No I/O."""

import re
from collections.abc import Sequence

from rounds_contracts.records import SOURCE_NAMES, Record, SourceOutcome
from rounds_research import studies
from rounds_research.reports.markdown import code, literal
from rounds_research.sources.base import joined

FIRST_LINE = "<!-- rounds: built from the ledger -->"
LAST_LINE = "<!-- rounds: end -->"
MOST_AUTHORS = 3
MOST_SEARCHES = 200

_TABLE, _REFERENCES, _SEARCHES = _HEADINGS = ("## Cited evidence", "## References", "## Searches")
_COLUMNS = ("Source", "Design", "Subjects", "Size", "Year", "Cautions", "Read", "Retrieved")
_LEGEND = "Design, subjects and size are taken from each record by fixed rules, or left blank."
_OWN_LINE = re.compile(r"\||\d+\. |- \d{4}-\d\d-\d\d|- Earlier searches")


def closing(cited: Sequence[Record], searches: Sequence[SourceOutcome]) -> str:
    """`searches` are oldest first."""
    parts = []
    if cited:
        rows = [_COLUMNS, ["---"] * len(_COLUMNS), *map(_row, cited)]
        table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        references = "\n".join(f"{n}. {_reference(record)}" for n, record in enumerate(cited, 1))
        parts += [_TABLE, table, _LEGEND, _REFERENCES, references]
    if lines := list(dict.fromkeys(map(_search, searches))):
        if (earlier := len(lines) - MOST_SEARCHES) > 0:
            lines = [f"- Earlier searches, not listed: {earlier:,}.", *lines[earlier:]]
        parts += [_SEARCHES, "\n".join(lines)]
    return "\n\n".join([FIRST_LINE, *parts, LAST_LINE]) + "\n"


def without_closing(report: str) -> str:
    """What was written in or after a closing part is kept, so that it is checked and not lost."""
    if FIRST_LINE not in report:
        return report
    head, *closings = report.split(FIRST_LINE)
    kept = [text for text in (head.rstrip(), *map(_added_to, closings)) if text]
    return "\n\n".join(kept) + "\n"


def _added_to(part: str) -> str:
    inside, _, after = part.partition(LAST_LINE)
    added, is_ours = [], True
    for line in inside.splitlines():
        if line.startswith("#"):
            is_ours = line.strip() in _HEADINGS
        if not is_ours or not (_OWN_LINE.match(line) or line.strip() in ("", _LEGEND, *_HEADINGS)):
            added.append(line)
    return joined("\n".join(added).strip(), after.replace(LAST_LINE, "").strip(), by="\n\n")


def _row(record: Record) -> list[str]:
    size = studies.size(record)
    facts = (
        studies.design(record),
        studies.species(record),
        None if size is None else f"{size:,}",
        record.year,
        ", ".join(studies.cautions(record)),
        _reading(record),
        record.retrieved and record.retrieved.date(),
    )
    return [_cited(record), *(literal(str(fact or "")) for fact in facts)]


def _reading(record: Record) -> str:
    if not record.read:
        return "search result only" if record.retrieved else "not opened"
    if record.nct:
        results = {"abstract": "", "full text": " and results"}
        return "registration" + results.get(record.read, " and part of the results")
    return record.read if record.abstract else "title only"


def _cited(record: Record) -> str:
    return f"[{literal(record.id)}]"


def _reference(record: Record) -> str:
    more = ["et al"] * (len(record.authors) > MOST_AUTHORS)
    authors = joined(*record.authors[:MOST_AUTHORS], *more) or record.sponsor or ""
    place = joined(record.volume, record.issue and f"({record.issue})", by="")
    where = joined(
        record.journal, joined(record.year, joined(place, record.pages, by=":"), by=";"), by=" "
    )
    sentences = (literal(text).removesuffix(".") for text in (authors, record.title, where))
    flag = "**RETRACTED.**" if record.retracted else None
    text = f"{joined(*sentences, by='. ')}."
    return joined(_cited(record), flag, text, record.url and f"<{record.url}>", by=" ")


def _search(search: SourceOutcome) -> str:
    day = f"{search.at:%Y-%m-%d}" if search.at else ""
    asked = f"- {day}, {SOURCE_NAMES.get(search.source, search.source)}: {code(search.query or '')}"
    if search.status == "failed":
        return f"{asked}. **The search failed.**"
    understood = f" Understood as {code(search.translation)}." if search.translation else ""
    return f"{asked}. Hits: {search.total or 0:,}; read: {search.read:,}.{understood}"

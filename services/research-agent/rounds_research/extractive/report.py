"""Words the report and the answer. No I/O."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rounds_contracts.records import Record
from rounds_research.citations.review import without_notes
from rounds_research.extractive.ranking import design_of
from rounds_research.extractive.sentences import Sentence
from rounds_research.studies import ANIMAL, cautions
from rounds_shared.markdown import inert

PATH = "reports/findings.md"
ANSWER_SOURCES = 7
WHAT_THIS_IS = (
    "Extractive mode, with no language model: sentences quoted word for word from the sources "
    "that match best. They are not weighed against each other, and are not medical advice."
)


@dataclass(frozen=True)
class Finding:
    record: Record
    quotes: list[Sentence]
    """Best first."""


def answer(findings: Sequence[Finding], caveats: Sequence[str]) -> str:
    shown = findings[:ANSWER_SOURCES]
    animal = [f for f in shown if design_of(f.record)[0] == ANIMAL]
    trials = [f for f in shown if f.record.nct]
    labels = [f for f in shown if f.record.fda]
    preprints = [f for f in shown if f.record.preprint and f not in animal]
    groups = {
        "": [f for f in shown if f not in [*animal, *trials, *labels, *preprints]],
        "From drug labels and FDA records:\n": labels,
        "From preprints, which are not peer reviewed:\n": preprints,
        "From trial registrations, which are not results:\n": trials,
        "From animal or laboratory studies:\n": animal,
    }
    lists = [
        heading + "\n".join(_bullet(f.quotes[0], f.record) for f in group)
        for heading, group in groups.items()
        if group
    ]
    sources = f"{len(findings)} source{'s' * (len(findings) != 1)}"
    return "\n\n".join([WHAT_THIS_IS, *lists, *caveats, f"The report, {PATH}, quotes {sources}."])


def section(request: str, findings: Sequence[Finding], caveats: Sequence[str]) -> str:
    parts = [f"## {inert(request)[:200]}"]
    for finding in findings:
        record = finding.record
        facts = [record.journal, record.year, design_of(record)[0]]
        facts += cautions(record)
        about = ", ".join(str(fact) for fact in facts if fact)
        parts.append(f"### {inert(f'{record.title} ({about})' if about else record.title)}")
        quotes = sorted(finding.quotes, key=lambda quote: quote.place)
        parts.append("\n".join(_bullet(quote, record) for quote in quotes))
    return "\n\n".join([*parts, *map(inert, caveats)])


def with_section(report: str | None, topic: str, new: str) -> str:
    """Replaces the section for the same request, and keeps all the others."""
    start = without_notes(report) if report else f"# Findings: {inert(topic)}\n\n{WHAT_THIS_IS}"
    head, *sections = re.split(r"\n+(?=## )", start.strip())
    heading = new.partition("\n")[0]
    kept = [part for part in sections if part.partition("\n")[0] != heading]
    return "\n\n".join([head, *kept, new]) + "\n"


def _bullet(quote: Sentence, record: Record) -> str:
    return f"- {inert(quote.text)} [{record.id}]"

"""Picks a record's most telling sentences, word for word. No I/O."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rounds_contracts.records import Record
from rounds_research.extractive.ranking import Need
from rounds_shared.words import stems

SHORTEST, LONGEST = 30, 700

_LABEL = re.compile(
    r"(?:^|(?<=[.!?)] ))"
    r"(?:([A-Z][A-Z ,'&/-]{4,50}|[A-Z][a-z]+(?: [A-Za-z]+){0,3}):"
    r"|(Conclusions?|Results)(?= [A-Z]))\s+"
)
_BOUNDARY = re.compile(
    r"(?<=[.!?])(?<!\bvs\.)(?<!\bal\.)(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bFig\.)(?<!\bDr\.)"
    r"(?<!\bSt\.)(?<!\bNo\.)(?<!\bU\.S\.)(?<!\bapprox\.)\s+(?=[A-Z\"\u201c])"
)
_SECTIONS = (
    (r"regist|funding|classification|copyright|keyword", -10),
    (r"conclu|interpretation|discussion|implication", 3),
    (r"result|finding", 1.5),
    (r"background|objective|aim|purpose|intro|importance|method|design|setting|outcome|search", -3),
)
_FINDING = re.compile(
    r"\b(significant|improv|reduc|increas|decreas|slow|associated|effective|benefit|tolerated|"
    r"show|demonstrat|suggest|conclu|no difference|did not)",
    re.IGNORECASE,
)
_NO_FINDING = re.compile(
    r"\b(we (aimed|sought|review)|(is|are) (needed|required|warranted)|further (stud|research)|"
    r"this review|to (evaluate|assess|determine|investigate))|©",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Sentence:
    place: int
    section: str
    text: str


def sentences(text: str) -> Iterator[Sentence]:
    section, place = "", 0
    for paragraph in _paragraphs(text):
        # `split` gives the text before the first label, then each label's two groups and text.
        first, *rest = _LABEL.split(paragraph)
        parts = [(section, first)]
        parts += [(a or b, t) for a, b, t in zip(rest[::3], rest[1::3], rest[2::3], strict=True)]
        for section, part in parts:
            for sentence in filter(None, _BOUNDARY.split(part.strip())):
                yield Sentence(place, section.lower(), sentence)
                place += 1


def _paragraphs(text: str) -> Iterator[str]:
    """Joins a note's wrapped lines, and leaves out its headings, tables and list marks."""
    prose = re.sub(r"(?m)^[ \t]*(#|\||---|```).*$", "", text)
    for block in re.split(r"\n[ \t]*(?:\n|[-*>] |\d+\. )|(?<=[.!?])\n(?=[A-Z])", f"\n{prose}"):
        yield " ".join(block.split())


def best_sentences(record: Record, need: Need, count: int) -> list[Sentence]:
    """Best first."""
    usable = [s for s in sentences(record.abstract) if SHORTEST <= len(s.text) <= LONGEST]
    asked = need.asked.stems - (need.background.stems if need.background else set())
    aspect, title = stems(" ".join(need.aspect_words)), stems(record.title)

    def score(sentence: Sentence) -> float:
        found = stems(sentence.text)
        section = next((w for name, w in _SECTIONS if re.search(name, sentence.section)), None)
        return (
            # With no labels to go by, the findings are usually near the end.
            (2 * sentence.place / (usable[-1].place or 1) if section is None else section)
            + 3 * len(asked & found) / (len(asked) or 1)
            + min(len(aspect & found), 2)
            + 3 * len(title & found) / (len(title) or 1)
            + 1.5 * bool(_FINDING.search(sentence.text))
            - 3 * bool(_NO_FINDING.search(sentence.text))
        )

    return sorted(usable, key=score, reverse=True)[:count]

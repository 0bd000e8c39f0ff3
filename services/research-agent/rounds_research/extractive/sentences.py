"""Picks a record's most telling sentences, word for word. No I/O."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rounds_contracts.records import Record
from rounds_research.extractive.ranking import Need
from rounds_shared.words import is_stop_word, stems, words

SHORTEST, LONGEST = 30, 700

# Only a label that names a part of a paper may be left off. "Do not give:" is part of the advice.
_PART = (
    r"background|objective|aim|purpose|introduction|importance|context|method|design|setting"
    r"|participant|patients|intervention|outcome|search|selection|data|result|finding|conclusion"
    r"|interpretation|discussion|implication|regist|identifier|funding|classification|summary"
    r"|copyright|keyword|indications and usage|adverse reactions|clinical studies|boxed warning"
)
_LABEL = re.compile(
    r"(?:^|(?<=[.!?)] ))"
    rf"(?:(?=[^:.]{{0,50}}?\b(?i:{_PART}))(?![^:.]{{0,50}}?\b(?i:not?|never|avoid|contra\w+)\b)"
    r"([A-Z][A-Z ,'&/-]{4,50}|[A-Z][a-z]+(?: (?:and|of|[A-Z][a-z]+|[a-z]+s)){0,3}):"
    r"|(Background|Objectives?|Methods|Results|Conclusions?)(?= [A-Z]))\s+"
)
# Quoted apart from the sentence before, such a one could mislead or make no sense.
_LEANS_BACK = re.compile(r"(However|But|Yet|Nevertheless|Nonetheless|(In|By) contrast|It|They)\b")
_BOUNDARY = re.compile(
    r"(?<=[.!?])(?<!\bvs\.)(?<!\bal\.)(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bFig\.)(?<!\bDr\.)"
    r"(?<!\bSt\.)(?<!\bNo\.)(?<!\bU\.S\.)(?<!\bapprox\.)\s+(?=[A-Z\"\u201c])"
)
_PARAGRAPH = re.compile(r"\n[ \t]*\n|(?<=[.!?])\n(?=[A-Z])|\n(?=[A-Z][A-Z ,]{4,50}: )")
# A list's item can mean its opposite without the line that leads into the list.
_LIST = re.compile(
    r"(?m)(^[ \t]*\S.*\n(?:[ \t]*\n)?(?:[ \t]*(?:[-*]|\d+\.) .*\n(?:[ \t]+\S.*\n)*)+)"
)
_SECTIONS = (
    (r"regist|funding|classification|copyright|keyword", -10),
    (r"conclu|interpretation|discussion|implication", 4),
    (r"boxed warning|indications and usage", 4),
    (r"result|finding|adverse reactions|warnings|clinical studies", 1.5),
    (r"background|objective|aim|purpose|intro|importance|method|design|setting|outcome|search", -3),
)
_FINDING = re.compile(
    r"\b(significant|improv|reduc|increas|decreas|slow|associated|effective|benefit|tolerated|"
    r"show|demonstrat|suggest|conclu|no difference|did not|failed)",
    re.IGNORECASE,
)
_NO_FINDING = re.compile(
    r"\b(we (aimed|sought|review)|(is|are) (needed|required|warranted)|further (stud|research)|"
    r"this review|(was|were) (performed|conducted)|(section|article) (discusses|highlights)|"
    r"to (evaluate|assess|determine|investigate))|©",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Sentence:
    place: int
    section: str
    text: str


def sentences(text: str) -> Iterator[Sentence]:
    section, place = "", 0
    for paragraph, is_list in _paragraphs(text):
        if is_list:
            yield Sentence(place, section.lower(), paragraph)
            place += 1
            continue
        # `split` gives the text before the first label, then each label's two groups and text.
        first, *rest = _LABEL.split(paragraph)
        parts = [(section, first)]
        parts += [(a or b, t) for a, b, t in zip(rest[::3], rest[1::3], rest[2::3], strict=True)]
        for section, part in parts:
            for sentence in _statements(part):
                yield Sentence(place, section.lower(), sentence)
                place += 1


def _statements(section: str) -> list[str]:
    groups: list[list[str]] = []
    for sentence in filter(None, _BOUNDARY.split(section.strip())):
        if groups and _LEANS_BACK.match(sentence):
            groups[-1].append(sentence)
        else:
            groups.append([sentence])
    return [" ".join(group) for group in groups]


def _paragraphs(text: str) -> Iterator[tuple[str, bool]]:
    """Each on one line, with whether it is a list. Other headings and tables are left out."""
    for index, part in enumerate(_LIST.split(f"{text}\n")):
        if index % 2:
            yield " ".join(part.split()).lstrip("#-* "), True
            continue
        prose = re.sub(r"(?m)^[ \t]*(#|\||---|```).*$", "", part)
        yield from ((" ".join(block.split()), False) for block in _PARAGRAPH.split(prose))


def best_sentences(record: Record, need: Need, count: int) -> list[Sentence]:
    """Best first."""
    # The rest of a registration, such as who may take part, would read as a finding.
    summary = re.match(r"SUMMARY: .*", record.abstract) if record.nct else None
    text = summary[0] if summary else "" if record.source == "ctgov" else record.abstract
    usable = [s for s in sentences(text) if SHORTEST <= len(s.text) <= LONGEST]
    asked = need.asked.stems - (need.background.stems if need.background else set())
    aspect = stems(" ".join(need.aspect_words))
    # A treatment paper's conclusion is about treatment whatever its words; not so for safety.
    aspect_weight = 1.5 if "treatment" in need.aspect_words else 5
    # A sentence that names what the paper is about, such as its drug, can stand on its own.
    title = stems(" ".join(word for word in words(record.title) if not is_stop_word(word)))
    title -= aspect | stems(" ".join(need.words))

    def score(sentence: Sentence) -> float:
        found = stems(sentence.text)
        section = next((w for name, w in _SECTIONS if re.search(name, sentence.section)), None)
        return (
            # With no labels to go by, the findings are usually near the end.
            (2 * sentence.place / (usable[-1].place or 1) if section is None else section)
            + 5 * len(asked & found) / (len(asked) or 1)
            + aspect_weight * bool(aspect & found)
            + 0.5 * min(len(title & found), 4)
            + 1.5 * bool(_FINDING.search(sentence.text))
            - 3 * bool(_NO_FINDING.search(sentence.text))
        )

    return sorted(usable, key=score, reverse=True)[:count]

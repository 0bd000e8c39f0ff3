"""Claims with a known right verdict, made from public corpora. See docs/citations.md."""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from rounds_contracts.records import Record
from rounds_research.records import make_record

UP, DOWN, NONE = "significantly_increased", "significantly_decreased", "no_significant_difference"
# Model-written. Only the first two were measured while the rules were tuned.
WORDINGS = {
    "active": {
        UP: "{i} significantly increased {o} compared with {c}",
        DOWN: "{i} significantly decreased {o} compared with {c}",
        NONE: "{i} made no significant difference to {o} compared with {c}",
    },
    "comparative": {
        UP: "{o} was higher with {i} than with {c}",
        DOWN: "{o} was lower with {i} than with {c}",
        NONE: "{o} did not differ between {i} and {c}",
    },
    "fronted": {
        UP: "Relative to {c}, {i} led to a rise in {o}",
        DOWN: "Relative to {c}, {i} led to a reduction in {o}",
        NONE: "Relative to {c}, {i} had no effect on {o}",
    },
    "narrative": {
        UP: "In this trial, those given {i} had greater {o} than those given {c}",
        DOWN: "In this trial, those given {i} had less {o} than those given {c}",
        NONE: "In this trial, there was no significant difference in {o} between {i} and {c}",
    },
}

# Neither is the checker's own, so that a fault in its reading cannot hide from the evaluation.
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_NUMBER = re.compile(r"(?<![\w.,\u00b7])\d+(?:,\d{3})*(?:\.\d+)?(?!\w|[.,\u00b7]\d)")
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_WORD = re.compile(r"\b[a-z]{4,}\b")


@dataclass(frozen=True)
class Case:
    row: str
    text: str
    record: Record
    verdict: str = "mismatch"
    """The case counts as flagged if any of its claims gets this."""


@dataclass(frozen=True)
class Paper:
    record: Record
    sentences: list[str]
    fields: dict


def papers(corpora: Path, half: int) -> list[Paper]:
    """Every other record of each corpus, from the first (0) or the second (1)."""
    found = []
    for name in ("pubmedqa", "evidence_inference"):
        lines = (corpora / f"{name}.jsonl").read_bytes().splitlines()
        for fields in map(json.loads, lines[half::2]):
            sections = fields["sections"]
            record = make_record(
                source="library",
                pmid=fields.get("pmid"),
                pmcid=fields.get("pmcid"),
                title=fields.get("title", ""),
                abstract="\n".join(f"{part['label']}: {part['text']}" for part in sections),
            )
            sentences = [s for part in sections for s in _sentences(part["text"])]
            found.append(Paper(record, sentences, fields))
    return found


def cases(paper: Paper) -> Iterator[Case]:
    record, chance = paper.record, random.Random(paper.record.id)
    first = paper.sentences[0]
    invented = f"PMID:{chance.randrange(90_000_000, 99_999_999)}"
    yield Case("invented id", f"{first} [{invented}]", record, "unknown_source")
    retracted = record.model_copy(update={"retracted": True})
    yield Case("retracted paper", _cited(first, record), retracted, "retracted")
    for sentence in paper.sentences:
        yield Case("own sentence", _cited(sentence, record), record)
        for row, text in _altered(sentence, paper, chance):
            yield Case(row, _cited(text, record), record)
    if conclusion := paper.fields.get("long_answer"):
        claims = [_cited(sentence, record) for sentence in _sentences(conclusion)]
        yield Case("conclusion", " ".join(claims), record)
    for finding in paper.fields.get("findings", []):
        yield from _directions(finding, record)


def _sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(" ".join(text.split()))


def _cited(sentence: str, record: Record) -> str:
    return f"{sentence.removesuffix('.')} [{record.id}]."


def _altered(sentence: str, paper: Paper, chance: random.Random) -> Iterator[tuple[str, str]]:
    whole = " ".join(paper.sentences)
    if len(words := list(_WORD.finditer(sentence))) >= 3:
        word = chance.choice(words)
        other = chance.choice(sorted(set(_WORD.findall(whole)) - {word[0]}))
        if (quotation := _replaced(word, other)) not in whole:
            yield "altered quotation", f'The authors write: "{quotation}"'
    if numbers := list(_NUMBER.finditer(sentence)):
        number = chance.choice(numbers)
        value = _value(number[0])
        last_digit = Decimal(1).scaleb(value.as_tuple().exponent)
        if (respelled := _respelled(number[0])) != number[0]:
            yield "respelled number", _replaced(number, respelled)
        yield "nudged number", _replaced(number, f"{value + chance.randint(1, 3) * last_digit:f}")
        if others := sorted({n for n in _NUMBER.findall(whole) if _value(n) != value}):
            yield "swapped number", _replaced(number, chance.choice(others))


def _respelled(number: str) -> str:
    """The same number as someone else might write it."""
    whole, _, decimals = number.partition(".")
    if "," in number:
        return number.replace(",", "")
    if whole == "0" and decimals:
        return f".{decimals}"
    if decimals:
        return f"{round(Decimal(number), len(decimals) - 1)}"
    return _NUMBER_WORDS[int(number)] if len(number) == 1 else number


def _value(number: str) -> Decimal:
    return Decimal(number.replace(",", ""))


def _replaced(found: re.Match[str], other: str) -> str:
    return found.string[: found.start()] + other + found.string[found.end() :]


def _directions(finding: dict, record: Record) -> Iterator[Case]:
    """The label that doctors gave is the right direction, and each of the other two is wrong."""
    names = {
        key[0]: finding[key].strip(" .,;") for key in ("intervention", "comparator", "outcome")
    }
    for wording, sentences in WORDINGS.items():
        for label, sentence in sentences.items():
            text = sentence.format(**names)
            row = f"{'right' if label == finding['label'] else 'wrong'} direction, {wording}"
            yield Case(row, _cited(text[0].upper() + text[1:], record), record)

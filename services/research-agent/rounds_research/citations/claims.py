"""Splits Markdown or plain text into claims: sentences, list items and table rows. No I/O."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rounds_contracts.citations import cited_ids
from rounds_research.citations.sentences import Span, sentence_spans

Kind = Literal["sentence", "item", "row", "heading"]

_LINE = re.compile(r"[ \t>]*+(?P<body>[^\r\n]*+)(?:\r\n?|\n|\Z)")
_OPENERS: dict[Kind, re.Pattern[str]] = {
    "heading": re.compile(r"#{1,6}[ \t]+|(?=```|~~~)"),
    "row": re.compile(r"(?=\|)"),
    "item": re.compile(r"(?:[-*+\u2022]|\d{1,3}[.)]|\[\d{1,3}\])[ \t]+"),
}
_RULE = re.compile(r"[-=*_|: \t]*")
_ROW_NUMBER = re.compile(r"\|[ \t]*(\d{1,4})\.?[ \t]*(?=\|)")
_CELL = re.compile(r"(?:\\.|[^|\\])++")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


@dataclass(frozen=True)
class Claim:
    kind: Kind
    text: str
    start: int
    end: int
    """Where a mark belongs: in a row, that is inside the last cell."""
    rows_above: int

    @property
    def parts(self) -> list[str]:
        """Its sentences, or its cells but for a first one that only numbers the row."""
        if self.kind == "row":
            numbered = _ROW_NUMBER.match(self.text)
            start = numbered.end() if numbered and int(numbered[1]) == self.rows_above else 0
            return _CELL.findall(self.text, start)
        return [self.text[start:end] for start, end in sentence_spans(self.text)]


def claims_in(text: str) -> Iterator[Claim]:
    rows_above = -1
    for kind, (start, end) in _blocks(text):
        rows_above = rows_above + 1 if kind == "row" else -1
        block = text[start:end].rstrip()
        if kind == "heading" and not cited_ids(block):
            continue
        for first, last in sentence_spans(block) if kind == "sentence" else [(0, len(block))]:
            words = block[first:last]
            if _LETTER_OR_DIGIT.search(words):
                length = len(words.rstrip("| \t") if kind == "row" else words)
                yield Claim(kind, words, start + first, start + first + length, rows_above)


def _blocks(text: str) -> list[tuple[Kind, Span]]:
    """A paragraph or an item goes on over wrapped lines."""
    blocks: list[tuple[Kind, Span]] = []
    goes_on = in_table = False
    for line in _LINE.finditer(text):
        start, end = line.span("body")
        if _RULE.fullmatch(text, start, end):
            goes_on, in_table = False, "|" in line["body"]
            continue
        kind, start = _opening(text, start, end)
        if kind == "sentence" and in_table and "|" in line["body"]:
            kind = "row"
        if kind == "sentence" and goes_on:
            kind, (start, _) = blocks.pop()
        blocks.append((kind, (start, end)))
        goes_on = kind in ("sentence", "item")
    return blocks


def _opening(text: str, start: int, end: int) -> tuple[Kind, int]:
    for kind, opener in _OPENERS.items():
        if opened := opener.match(text, start, end):
            return kind, opened.end()
    return "sentence", start

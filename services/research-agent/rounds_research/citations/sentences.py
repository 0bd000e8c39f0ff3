"""Where English sentences and quotations begin and end. No I/O."""

import re
from collections.abc import Iterator

from rounds_contracts.citations import cited_ids

Span = tuple[int, int]

_STOP = re.compile(r"[.!?][\"'\u201d\u2019\u00bb)*_]{0,4}+(?=[\s\[])|\](?=[ \t]*+\r?\n)")
_BRACKETED = re.compile(
    r"[\s,;]{0,9}+(?:\[[^\[\]]{1,500}+\](?:\([^\s()]{1,500}+\))?|\([^()]{1,500}+\))\.?"
)
_NEXT = re.compile(r"\s[\s>]*+(?=[\"'\u201c\u2018\u00ab(\[*_]{0,4}+(?P<first>\w))")
_ABBREVIATION = re.compile(
    r"(?:\b(?:[Vv]s?|al|approx|ca|cf|[Ff]igs?|[Nn]os?|Drs?|Prof|St|resp|spp?|incl|Inc|Ltd|Co)"
    r"|\b[A-Za-z]\.[A-Za-z]|\.\.|\. \.)\Z"
)
_QUOTE_MARK = re.compile(
    r"(?P<opens>[\u201c\u00ab\u201e]|(?<!\S)\"(?=\S)|(?<=[(\[*_:|\u2014\"])\"(?=[^\s,;:)]))"
    r"|(?P<closes>[\"\u201d\u00bb])|(?P<paragraph>\n[ \t\r]*+\n)"
)
# An apostrophe looks the same, so these count only as a pair within one sentence.
_SINGLE_QUOTED = re.compile(
    r"(?<![^\s(])['\u2018](?=[^\W\d])(?:[^'\u2018\u2019.]|\.(?!\s)|\b['\u2019]\b){1,600}+"
    r"['\u2019](?!\w)"
)


def sentence_spans(paragraph: str) -> Iterator[Span]:
    """A citation after a full stop stays with its sentence, and a quotation stays whole."""
    quotations = _double_quoted(paragraph)[::-1]
    start = reached = 0
    for stop in _STOP.finditer(paragraph):
        while quotations and quotations[-1][1] <= stop.end():
            quotations.pop()
        if stop.start() < reached or (quotations and quotations[-1][0] < stop.start()):
            continue
        reached = end = _after_citations(paragraph, stop.end())
        following = _NEXT.match(paragraph, end)
        if following and _ends_sentence(paragraph, stop, end, following["first"]):
            yield start, end
            start = following.end()
    if start < len(paragraph):
        yield start, len(paragraph)


def _after_citations(paragraph: str, end: int) -> int:
    while (bracketed := _BRACKETED.match(paragraph, end)) and cited_ids(bracketed[0]):
        end = bracketed.end()
    return end


def _ends_sentence(paragraph: str, stop: re.Match[str], end: int, first: str) -> bool:
    """In doubt it does not, since the half without the citation would go unchecked."""
    before = paragraph[max(0, stop.start() - 10) : stop.start()]
    if stop[0] == "]":
        return first.isupper()
    if _ABBREVIATION.search(before):
        return False
    return first.isupper() or end > stop.end() or before.endswith("]")


def quotations_in(text: str) -> list[str]:
    spans = _double_quoted(text) or [found.span() for found in _SINGLE_QUOTED.finditer(text)]
    return [text[start + 1 : end - 1] for start, end in spans]


def _double_quoted(text: str) -> list[Span]:
    """The outermost pairs, with their marks. A mark left alone, as for inches, is passed over."""
    spans: list[Span] = []
    opened: list[int] = []
    for mark in _QUOTE_MARK.finditer(text):
        if mark["opens"]:
            opened.append(mark.start())
        elif mark["paragraph"]:
            opened.clear()
        elif opened:
            start = opened.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, mark.end()))
    return spans

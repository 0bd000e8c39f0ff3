"""Finds a number or a direction that was changed in wording taken from the source. No I/O.

That the source has a number somewhere is not enough, for it may belong to another group or outcome.
So each number is looked for by the words around it, with all numbers and directions masked.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rounds_research.citations.conflict import Conflict
from rounds_research.citations.cues import OPPOSITE, WAYS
from rounds_research.citations.numerals import UNITS
from rounds_research.citations.source_text import Sentence, SourceText
from rounds_research.citations.tokens import Token, terms_of

# Bounds on the work for one number: the sentences tried, the tokens and the places in them that are
# looked at, and the tokens that are compared on each side.
SENTENCES, TOKENS, PLACES, REACH = 4, 500, 80, 40
RIVALS = 5
_NUMBER, _WAY, _SIGN = "#", "^", "="
_SHAPES = dict.fromkeys(WAYS, _WAY) | dict.fromkeys(
    ["<", ">", "<=", ">=", "\u2264", "\u2265"], _SIGN
)
_SHAPES |= {"percent": "%", "versus": "vs"}


@dataclass(frozen=True)
class _Echo:
    """A place in a source, and how much of the claim's wording surrounds it."""

    sentence: Sentence
    place: int
    """In the sentence."""
    fit: int
    """Tokens in common, and numbers twice if their values are too."""
    shared: slice
    """Of the claim."""
    whole: bool
    """Whether all the source's sentence is in the claim."""

    @property
    def token(self) -> Token:
        return self.sentence.tokens[self.place]

    def distances(self) -> dict[str, int]:
        """How near each of the sentence's terms comes."""
        tokens = enumerate(self.sentence.tokens[:TOKENS])
        far_first = sorted(((abs(i - self.place), t.term) for i, t in tokens), reverse=True)
        return {term: distance for distance, term in far_first}


def changed_in_place(claim: Sequence[Token], sources: Sequence[SourceText]) -> Conflict | None:
    shapes = [_shape(token) for token in claim]
    words = {token.text for token in claim}
    nearest = [(s, sentence) for s in sources for sentence in s.nearest(words, SENTENCES)]
    masked = {_NUMBER, _WAY}.intersection(shapes)
    places = {shape: list(islice(_places(nearest, shape), PLACES)) for shape in masked}
    for index in [i for i, shape in enumerate(shapes) if shape in places][:PLACES]:
        token = claim[index]
        echoes = [_echo(claim, shapes, index, *place) for place in places[shapes[index]]]
        best = max(echoes, key=lambda echo: echo.fit, default=None)
        if best is None or any(e.fit == best.fit and _agrees(token, e.token) for e in echoes):
            continue
        if not token.number and best.sentence.is_plan and not best.whole:
            continue
        agreeing = [echo for echo in echoes if _agrees(token, echo.token)]
        rivals = heapq.nlargest(RIVALS, agreeing, key=lambda echo: echo.fit)
        if best.whole or _is_same_statement(claim, index, best, rivals):
            reason = f"The source has {spelled(best.token)} where this has {spelled(token)}."
            return Conflict(reason, best.sentence.text)
    return None


def spelled(token: Token) -> str:
    number = token.number
    if number is None:
        return f"\u201c{token.text}\u201d"
    bound = f"{number.bound} " if number.bound else ""
    unit = {"": "", "%": "%", "people": ""}.get(number.unit, f" {number.unit}")
    return f"{bound}{'-' * number.negative}{number.value:f}{unit}"


def _shape(token: Token) -> str:
    return _NUMBER if token.number else _SHAPES.get(token.text, token.text)


def _places(
    sentences: Sequence[tuple[SourceText, Sentence]], shape: str
) -> Iterator[tuple[SourceText, Sentence, int]]:
    for source, sentence in sentences:
        for place, token in enumerate(sentence.tokens[:TOKENS], sentence.start):
            if _shape(token) == shape:
                yield source, sentence, place


def _echo(
    claim: Sequence[Token],
    shapes: Sequence[str],
    index: int,
    source: SourceText,
    sentence: Sentence,
    place: int,
) -> _Echo:
    fit, reach = 0, {-1: 0, 1: 0}
    for step in reach:
        for distance in range(1, REACH + 1):
            mine, theirs = index + step * distance, place + step * distance
            if not (0 <= mine < len(claim) and 0 <= theirs < len(source.tokens)):
                break
            token = source.tokens[theirs]
            units = distance == step == 1 and claim[mine].text in UNITS and token.text in UNITS
            if shapes[mine] != _shape(token) and not units:
                break
            fit += 1 + (shapes[mine] in (_NUMBER, _WAY) and claim[mine].text == token.text)
            reach[step] = distance
    before, after = place - sentence.start, sentence.start + len(sentence.tokens) - place - 1
    whole = fit > 0 and reach[-1] >= min(before, REACH) and reach[1] >= min(after, REACH)
    shared = slice(index - reach[-1], index + reach[1] + 1)
    return _Echo(sentence, before, fit, shared, whole)


def _agrees(mine: Token, theirs: Token) -> bool:
    if mine.number and theirs.number:
        return (
            mine.number.restates(theirs.number) and mine.number.negative == theirs.number.negative
        )
    return WAYS[theirs.text] != OPPOSITE[WAYS[mine.text]]


def _is_same_statement(
    claim: Sequence[Token], index: int, best: _Echo, rivals: Sequence[_Echo]
) -> bool:
    """Not if the claim's other words tie it to a place that agrees, such as the other group's."""
    start, stop = best.shared.start, best.shared.stop
    left, right = terms_of(claim[start:index]), terms_of(claim[index + 1 : stop])
    rest = terms_of([*claim[:start], *claim[stop:]])
    near = best.distances()
    # In "A and B had 5 and 6, respectively", the words next to a number are not its own.
    if len(left | right) < 2 or "respect" in near.keys() - terms_of(claim):
        return False
    if not (left and right and len(left | right) > 2) and not rest <= near.keys():
        return False
    return not any(
        distance <= near.get(term, TOKENS)
        for rival in rivals
        for term, distance in rival.distances().items()
        if term in rest
    )

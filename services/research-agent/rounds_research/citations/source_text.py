"""A record's text, indexed so that checking a claim does not read all of it again. No I/O."""

import bisect
import heapq
import math
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from cachetools import LRUCache, cached

from rounds_contracts.records import Record
from rounds_research.citations.numerals import IMPLIED, UNITS, Number, comparable, word_set
from rounds_research.citations.sentences import sentence_spans
from rounds_research.citations.tokens import Token, terms_of, tokens_of
from rounds_shared.words import stem

# A word in more sentences than this tells none apart, and is costly to follow.
COMMON = 200
# An answer, its report and its summary cite the same records within seconds.
CACHED_CHARS = 1_000_000

_LABEL = r"[A-Z][A-Z ,'&/()-]{2,60}+:(?=\s)"
_BREAK = re.compile(rf"\n(?=[ \t\r]*+(?:\n|[-*#|]+ )|{_LABEL})")
_LABELLED = re.compile(rf"{_LABEL}|(?:Background|Objectives?|Methods|Results|Conclusions?):")
_PLAN_SECTIONS = re.compile(r"background|objective|aim|purpose|intro|method|design|setting|measure")
_RESULT_SECTIONS = re.compile(r"result|finding|conclusion")
_PLANS = word_set("whether hypothesis hypothesized hypothesised aim aimed purpose objective")
_SHORT_FORM = re.compile(r"[(\[]([A-Z][A-Za-z]{0,5}[A-Z])s?[)\];,]")


@dataclass(frozen=True, eq=False)
class Sentence:
    text: str
    section: str
    start: int
    """The place of its first token among the source's."""
    tokens: list[Token]

    @cached_property
    def is_plan(self) -> bool:
        """It tells what was known, asked or done, and not what was found."""
        if _PLAN_SECTIONS.search(self.section) and not _RESULT_SECTIONS.search(self.section):
            return True
        return self.text.endswith("?") or any(token.text in _PLANS for token in self.tokens)


class SourceText:
    def __init__(self, title: str, body: str, year: int | None) -> None:
        self._text, self._year = f"{title}\n\n{body}", year
        self.size = len(self._text)
        self.sentences: list[Sentence] = []
        self.tokens: list[Token] = []
        for section, text in _sentences(self._text):
            if tokens := tokens_of(text):
                self.sentences.append(Sentence(text, section, len(self.tokens), tokens))
                self.tokens += tokens
        self._words = [token.text for token in self.tokens]
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, word in enumerate(self._words):
            self._places[word].append(place)

    def occurrences(self, tokens: Sequence[Token], after: int = 0) -> Iterator[int]:
        """Each place from which the source has these tokens word for word."""
        words = [token.text for token in tokens]
        offset = min(range(len(words)), key=lambda i: len(self._places.get(words[i], ())))
        places = self._places.get(words[offset], [])
        for index in range(bisect.bisect_left(places, after + offset), len(places)):
            start = places[index] - offset
            found = self.tokens[start : start + len(tokens)] if self._starts(start, words) else []
            # A minus before the first cannot be told from a list item's mark.
            if found and _signs(found[1:]) == _signs(tokens[1:]):
                yield start

    def _starts(self, place: int, words: Sequence[str]) -> bool:
        fits = place + len(words) <= len(self._words)
        return fits and all(self._words[i] == word for i, word in enumerate(words, place))

    def sentence_at(self, place: int) -> Sentence:
        return self.sentences[bisect.bisect(self.sentences, place, key=lambda s: s.start) - 1]

    def passage(self, start: int, length: int) -> str:
        """The whole sentences that hold these tokens."""
        texts = []
        place = start
        while place < start + length:
            sentence = self.sentence_at(place)
            texts.append(sentence.text)
            place = sentence.start + len(sentence.tokens)
        return " ".join(texts)

    def has_number(self, number: Number) -> bool:
        low, high = number.stands_for()
        return any(
            bisect.bisect_left(values, low) < bisect.bisect_right(values, high)
            for unit, values in self._values.items()
            if comparable(number.unit, unit) and (unit != "proportion" or number.value < 1)
        )

    def nearest(self, terms: Iterable[str], count: int) -> list[Sentence]:
        """Those that share the most with these terms, rare ones weighing most. Best first."""
        scores: dict[Sentence, float] = defaultdict(float)
        for term in sorted(terms):
            weight = self.weight(term)
            for sentence in self._holders.get(term, [])[:COMMON]:
                scores[sentence] += weight
        return heapq.nlargest(count, scores, key=lambda s: (scores[s], -len(s.tokens)))

    def weight(self, term: str) -> float:
        return math.log(1 + len(self.sentences) / (len(self._holders.get(term, ())) or 1))

    def meanings(self, token: Token) -> set[str]:
        """Its term, and for an abbreviation that the source defines, the long form's too."""
        return terms_of([token]) | self._long_forms.get(token.term, set())

    @cached_property
    def _holders(self) -> dict[str, list[Sentence]]:
        holders = defaultdict(list)
        for sentence in self.sentences:
            words = {token.text for token in sentence.tokens}
            for term in words.union(*map(self.meanings, sentence.tokens)):
                holders[term].append(sentence)
        return holders

    @cached_property
    def _long_forms(self) -> dict[str, set[str]]:
        forms: dict[str, set[str]] = {}
        for found in _SHORT_FORM.finditer(self._text):
            short = found[1].lower()
            before = tokens_of(self._text[max(0, found.start() - 100) : found.start()])
            words = [token for token in before if token.term][-len(short) - 1 :]
            endings = (words[start:] for start in reversed(range(len(words))))
            long_form = next((ending for ending in endings if _abbreviates(short, ending)), [])
            forms.setdefault(stem(short), terms_of(long_form))
        return forms

    @cached_property
    def _values(self) -> dict[str, list[Decimal]]:
        """Sorted, for each unit."""
        values: dict[str, set[Decimal]] = defaultdict(set)
        for before, token in zip(["", *self._words], self.tokens, strict=False):
            for value, unit in _readings(token, before):
                values[unit].add(value)
        if self._year:
            values[""].add(Decimal(self._year))
        return {unit: sorted(found) for unit, found in values.items()}


@cached(LRUCache(CACHED_CHARS, getsizeof=lambda source: source.size), lock=threading.Lock())
def _indexed(title: str, body: str, year: int | None) -> SourceText:
    return SourceText(title, body, year)


def forget_all() -> None:
    """The cache does not know which workspace a text came from."""
    _indexed.cache_clear()


def text_of(record: Record) -> SourceText:
    return _indexed(record.title, record.abstract, record.year)


def _sentences(text: str) -> Iterator[tuple[str, str]]:
    """Each with its section's label. The label is a sentence of its own."""
    section = ""
    for paragraph in map(str.strip, _BREAK.split(text)):
        for start, end in sentence_spans(paragraph):
            label = _LABELLED.match(paragraph, start, end)
            if label:
                section = label[0].lower()
                yield section, label[0]
            yield section, " ".join(paragraph[label.end() if label else start : end].split())


def _signs(tokens: Sequence[Token]) -> list[bool]:
    return [token.number.negative for token in tokens if token.number]


def _abbreviates(short: str, words: Sequence[Token]) -> bool:
    """They start with its first letter, and have the others in order. An "o" may be for "of"."""
    letters = iter("".join(word.text for word in words))
    in_order = all(letter in letters for letter in short.replace("o", ""))
    return words[0].text[0] == short[0] and in_order


def _readings(token: Token, before: str) -> list[tuple[Decimal, str]]:
    if token.number is None:
        implied = IMPLIED.get(token.text)
        return [] if implied is None else [(Decimal(implied), "%" if implied >= 50 else "word")]
    # In "week 12 150 patients", the digits are two numbers.
    groups = token.text.split() if " " in token.text and before in UNITS else []
    apart = [(Decimal(group), "") for group in groups if group.isdecimal()]
    return [*token.number.readings(), *apart]

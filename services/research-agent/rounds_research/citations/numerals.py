"""Numbers in their ordinary spellings, and what a number may stand for. No I/O."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

Bound = Literal["", "about", "above", "below"]
Range = tuple[Decimal, Decimal]


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_SMALL.split())}
_WORDS |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}

_DIGIT_WORD = "|".join(_SMALL.split()[1:10])
_TO_99 = (
    rf"(?:(?:{'|'.join(_TENS.split())})(?:[ -](?:{_DIGIT_WORD}))?|{'|'.join(_SMALL.split())})"
    r"(?:\b|(?=fold))"
)
_TO_999 = rf"(?:(?:{_TO_99}|a)[ -]hundred\b(?:[ -](?:and )?{_TO_99})?|{_TO_99})"
_SCALE = rf"[ -](?:{'|'.join(_SCALES)})\b"
NUMERAL = (
    r"(?:[1-9]\d{0,2}(?:(?:,\d{3}){1,5}|(?: \d{3}){1,5})(?!\d)(?:\.\d{1,15})?"
    r"|0,\d{1,15}|\d{1,15}(?:\.\d{1,15})?|(?<![\w.)%])\.\d{1,15})"
    rf"(?:{_SCALE})?|\b(?=[aefnostz]){_TO_999}(?:{_SCALE}(?:,? (?:and )?{_TO_999})?){{0,3}}"
)
"""A pattern for lower-case text."""

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_ROMAN = "i ii iii iv v vi"
IMPLIED = {
    **{word: n for words in (_ORDINALS, _ROMAN) for n, word in enumerate(words.split(), 1)},
    **dict.fromkeys(["single", "once"], 1),
    **dict.fromkeys(["both", "twice", "double", "doubled"], 2),
    "none": 0,
    "no": 0,
    "triple": 3,
    "tripled": 3,
    "half": 50,
    "halved": 50,
    "all": 100,
}
"""Words in a source that a claim may give in digits: "phase III" as "phase 3"."""

# Each unit's spellings, the first being its name.
_UNITS = (
    "% percent percentage",
    "people patient patients participant participants subjects women men children adults boys "
    "girls infants volunteers individuals persons",
    "minutes minute min mins",
    "hours hour h hr hrs",
    "days day d",
    "weeks week wk wks",
    "months month mo",
    "years year yr yrs y",
    "mcg \u03bcg ug microg microgram micrograms",
    "mg milligram milligrams",
    "g gram grams",
    "kg kilogram kilograms",
    "ml millilitres milliliters",
    "l litre litres liter liters",
    "mm millimetres millimeters",
    "cm centimetres centimeters",
    "m metre metres meter meters",
)
UNITS = {spelling: unit.split()[0] for unit in _UNITS for spelling in unit.split()}
# So many of the first make one of the second.
_CONVERSIONS = (
    ("minutes", 60, "hours"),
    ("hours", 24, "days"),
    ("days", 7, "weeks"),
    ("weeks", 52, "years"),
    ("months", 12, "years"),
    ("mcg", 1000, "mg"),
    ("mg", 1000, "g"),
    ("g", 1000, "kg"),
    ("ml", 1000, "l"),
    ("mm", 10, "cm"),
)
# How far "about 50" or "over 50" reaches, as a part of the number.
_ABOUT, _BEYOND = Decimal("0.1"), Decimal("0.25")


@dataclass(frozen=True, slots=True)
class Number:
    value: Decimal
    """Without its sign, and as precise as it was written."""
    negative: bool = False
    unit: str = ""
    bound: Bound = ""
    p_value: bool = False
    incidental: bool = False
    """Part of a name or a turn of phrase, as in "IL-6" or "one of": a source need not have it."""

    def rounded_from(self) -> Range:
        half = Decimal(5).scaleb(int(self.value.as_tuple().exponent) - 1) if self.value else 0
        return self.value - half, self.value + half

    def stands_for(self) -> Range:
        """Wider than rounding if it is hedged."""
        low, high = self.rounded_from()
        if self.bound == "about":
            return min(low, self.value * (1 - _ABOUT)), max(high, self.value * (1 + _ABOUT))
        if self.bound == "above":
            return low, max(high, Decimal(1) if self.p_value else self.value * (1 + _BEYOND))
        if self.bound == "below":
            return min(low, self.value * (0 if self.p_value else 1 - _BEYOND)), high
        return low, high

    def restates(self, other: "Number") -> bool:
        """Whether it may take the other's place in a sentence that is otherwise the same."""
        low, high = self.rounded_from() if self.bound == other.bound else self.stands_for()
        opposed = {self.bound, other.bound} == {"above", "below"}
        return not opposed and any(
            low <= value <= high and comparable(self.unit, unit) for value, unit in other.readings()
        )

    def readings(self) -> list[tuple[Decimal, str]]:
        """The same quantity in each unit that a claim might use."""
        value, unit = self.value, self.unit
        readings = [(value, unit)]
        readings += [(value / n, large) for small, n, large in _CONVERSIONS if unit == small]
        readings += [(value * n, small) for small, n, large in _CONVERSIONS if unit == large]
        if not unit and not self.p_value and 0 < value < 1:
            readings.append((value * 100, "%"))
        if unit == "%":
            readings.append((value / 100, "proportion"))
        return readings


def comparable(claimed: str, unit: str) -> bool:
    """A number with no unit beside it may have any, as the 5 has in "5 or 10 mg"."""
    return claimed == unit or not claimed or not unit


def value_of(numeral: str) -> Decimal:
    """Of a match for `NUMERAL`."""
    if digits := re.match(r"[\d.](?:[\d., ]*\d)?", numeral):
        written = re.sub(r"^0,", "0.", digits[0]).replace(",", "").replace(" ", "")
        scale = _SCALES.get(numeral[digits.end() + 1 :], 1)
        return Decimal(written).scaleb(len(str(scale)) - 1)
    total = group = 0
    for word in re.findall(r"[a-z]+", numeral):
        if word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        else:
            group = (group or 1) * 100 if word == "hundred" else group + _WORDS.get(word, 0)
    return Decimal(total + group)

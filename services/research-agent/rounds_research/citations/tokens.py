"""A sentence as the words, numbers and signs that are compared. No I/O.

Case, punctuation and Markdown are left out, so they never make two texts differ.
"""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rounds_contracts.citations import find_ids, without_ids
from rounds_research.citations.numerals import NUMERAL, UNITS, Bound, Number, value_of, word_set
from rounds_shared.words import STOP_WORDS, stem

_LOOKALIKES = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | {"\u00b7": ".", "\u2019": "'", "\u2a7d": "\u2264", "\u2a7e": "\u2265", "\u2248": "~"}
    | {"\u223c": "~"}
    | dict.fromkeys("\u00ad\u200b\ufeff*\\", "")
)
_SUPERSCRIPT = re.compile(r"[\u207b\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+")
_NOT_PROSE = re.compile(
    r"(?<=\])\(https?://[^\s)]*+|\bdoi:|</?(?:br|su[bp]|[bi]|em|strong) ?/?>"
    # A reference's volume and pages, which a record does not hold.
    r"|(?<=\b[12]\d{3})(?: [a-z]{3}(?: \d\d?)?)?; ?\d{1,4}(?:\([\w -]{1,12}\))?: ?e?\d[\d-]{0,15}"
    r"|\b\d{1,4}\(\d{1,5}\)[,:] ?e?\d{1,6}-\d{1,6}"
)
_URL = re.compile(r"https?://[^\s\[\]()<>|\"\\]{0,500}[\w/]")
_TOKEN = re.compile(
    rf"(?P<numeral>{NUMERAL})|{_URL.pattern}|per cent\b"
    r"|[^\W\d_]+(?:'t\b)?|[<>]=?|[%=~\u2264\u2265\u00b1]"
)
_MINUS = re.compile(r"(?:^|[(\[=,;:<>]|[a-z,;:=<>-] )-\Z")
_BOUND_WORDS: dict[Bound, str] = {
    "about": "~ about approximately approx around roughly nearly almost some",
    "above": "> >= \u2265 over above least exceeding more greater",
    "below": "< <= \u2264 under below less fewer",
}
_BOUNDS = {word: bound for bound, words in _BOUND_WORDS.items() for word in words.split()}
_POINTERS = word_set("table tab figure fig page pp section ref reference appendix")


class Token(NamedTuple):
    text: str
    term: str
    """The stem of a word that carries meaning, and otherwise empty."""
    gap: str
    """The spaces and punctuation before it."""
    number: Number | None = None


class Wording(NamedTuple):
    text: str
    tokens: list[Token]


def wording_of(text: str) -> Wording:
    return Wording(text, tokens_of(text))


def tokens_of(sentence: str) -> list[Token]:
    tokens: list[Token] = []
    plain, numerals, end = _plain(sentence), [], 0
    for found in _TOKEN.finditer(plain):
        text = found[0]
        meaningful = text.isalpha() and text not in STOP_WORDS and not found["numeral"]
        if found["numeral"]:
            numerals.append((len(tokens), found.start()))
        text = "percent" if text == "per cent" else text
        tokens.append(Token(text, stem(text) if meaningful else "", plain[end : found.start()]))
        end = found.end()
    for index, start in numerals:
        negative = bool(_MINUS.search(plain, max(0, start - 3), start))
        tokens[index] = tokens[index]._replace(number=_number(tokens, index, negative))
    return tokens


def terms_of(tokens: Iterable[Token]) -> set[str]:
    return {token.term for token in tokens if token.term}


def text_at(tokens: Sequence[Token], index: int) -> str:
    return tokens[index].text if 0 <= index < len(tokens) else ""


def _plain(text: str) -> str:
    # Unicode's normal form would make ten to the ninth 109.
    text = _SUPERSCRIPT.sub(r"^\g<0>", html.unescape(text))
    text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    text = _URL.sub(lambda url: " ".join(find_ids(url[0])) or url[0], text)
    return _NOT_PROSE.sub(" ", " ".join(without_ids(text).lower().split()))


def _number(tokens: Sequence[Token], index: int, negative: bool) -> Number:
    lead = [token.text for token in tokens[max(0, index - 3) : index]]
    signs = [text for text in lead[-2:] if text != "than"] if "than" in lead[-1:] else lead[-1:]
    following = tokens[index + 1] if index + 1 < len(tokens) else Token("", "", "")
    unit = UNITS.get(following.text, "") if following.gap in ("", " ", "-") else ""
    if (following.text, text_at(tokens, index + 2)) == ("mm", "hg"):
        unit = ""
    value = value_of(tokens[index].text)
    return Number(
        value,
        negative=negative,
        unit=unit,
        bound=_BOUNDS.get(signs[0], "") if signs else "",
        p_value=value <= 1 and "p" in lead and not tokens[index].text.isalpha(),
        incidental=_is_incidental(tokens, index, unit, following),
    )


def _is_incidental(tokens: Sequence[Token], index: int, unit: str, following: Token) -> bool:
    token, before = tokens[index], text_at(tokens, index - 1)
    if token.text.isalpha():
        return not unit and value_of(token.text) <= 10
    if token.text == "95" and text_at(tokens, index + 2) in ("ci", "confidence"):
        return True
    after_name = before.isalpha() and token.gap in ("", "-")
    before_name = following.text.isalpha() and not following.gap and following.text != "x"
    return before in _POINTERS or (
        token.text.isdigit() and not unit and (after_name or before_name)
    )

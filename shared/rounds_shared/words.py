"""English words, as searching and ranking compare them."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

_WORD = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_POSSESSIVE = re.compile(r"(?<=\w)['\u2019](?:s|t|re|ve|ll|d|m)\b")
_STOP_WORDS = """
    a about after again all also am among an and any anything are as at be been before being
    between both but by can could did do does during each else for from had has have how i if in
    into is it its just many may me might more most much my no not of on or other our out over
    should so some such than that the their them then there these they this those through to under
    up us versus very vs was we were what when where whether which while who whom why will with
    within without would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def words(text: str) -> list[str]:
    """As spelled. A hyphenated word, such as CAR-T, stays whole."""
    return _WORD.findall(_POSSESSIVE.sub("", unicodedata.normalize("NFKC", text)))


def is_stop_word(word: str) -> bool:
    """In capitals it may be a name: ALL is a leukaemia, and vitamin A is not any vitamin."""
    return word.lower() in STOP_WORDS and (not word.isupper() or word in ("I", "AND", "OR", "NOT"))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word.lower()[:60]))


def stems(text: str) -> set[str]:
    return {stem(part) for word in words(text) for part in word.split("-")}

"""Whether a clause reports its result as statistically significant. No I/O."""

from collections.abc import Sequence
from decimal import Decimal

from rounds_research.citations.numerals import word_set
from rounds_research.citations.tokens import Token

LEVEL = Decimal("0.05")

_RATIOS = word_set("or rr hr irr aor ahr ratio risk odds")


def is_significant(tokens: Sequence[Token]) -> bool | None:
    """By the first p-value, or else the first confidence interval. None if neither tells."""
    p = next((token.number for token in tokens if token.number and token.number.p_value), None)
    if p is None:
        return _excludes_no_effect(tokens)
    if p.value == LEVEL and not p.bound:
        return None
    return p.bound != "above" and p.value <= LEVEL


def _excludes_no_effect(tokens: Sequence[Token]) -> bool | None:
    place = next((i for i, token in enumerate(tokens) if token.text in ("ci", "interval")), None)
    if place is None:
        return None
    limits = [t.number for t in tokens[place : place + 7] if t.number and t.text != "95"]
    if len(limits) < 2:
        return None
    low, high = limits[:2]
    if low.negative or high.negative:
        return low.negative == high.negative
    if any(token.text in _RATIOS for token in tokens[max(0, place - 5) : place]):
        return not low.value < 1 < high.value
    return None

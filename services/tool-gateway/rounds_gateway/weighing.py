"""Counts the values in JSON without parsing it, since parsing is what would cost. No I/O."""

import re

# The closing quotation mark is optional, or text that lacks it would be searched again and again.
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def has_too_many_values(content: bytes, most: int) -> bool:
    if len(content) <= most or _marks(content) <= most:
        return False
    # That is UTF-16 or UTF-32, whose strings the pattern would misread.
    if b"\0" in content:
        return True
    # A value brings two strings at most: itself and its name.
    bare, strings = _STRING.subn(b"", content, count=2 * most + 1)
    return strings > 2 * most or _marks(bare) > most


def _marks(content: bytes) -> int:
    """One of these comes before each value but the outermost."""
    return sum(map(content.count, (b",", b"[", b"{")))

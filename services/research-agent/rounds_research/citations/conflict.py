"""What each kind of comparison gives when a claim fails it."""

from typing import NamedTuple


class Conflict(NamedTuple):
    reason: str
    evidence: str = ""

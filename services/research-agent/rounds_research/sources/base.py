"""What a search gives, from any source."""

from dataclasses import dataclass, field

from rounds_contracts.records import Record


@dataclass(frozen=True)
class Found:
    """A source that fails raises instead, so that a failure never reads as "no results"."""

    total: int
    records: list[Record]
    warnings: list[str] = field(default_factory=list)
    translation: str | None = None

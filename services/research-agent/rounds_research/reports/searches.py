"""The searches that one agent has run. Each is stored with its result in the agent's journal."""

from rounds_contracts.base import Frozen
from rounds_contracts.records import SourceOutcome
from rounds_research.files.shelf import Shelf

SEARCHES = "searches"
"""The agent's table."""


class Searched(Frozen):
    """A stored format."""

    sources: list[SourceOutcome]


async def searches_of(shelf: Shelf) -> list[SourceOutcome]:
    """Oldest first."""
    stored = map(Searched.model_validate_json, await shelf.redis.hvals(shelf.table(SEARCHES)))
    outcomes = (outcome for searched in stored for outcome in searched.sources)
    return sorted(outcomes, key=lambda outcome: outcome.at.timestamp() if outcome.at else 0)

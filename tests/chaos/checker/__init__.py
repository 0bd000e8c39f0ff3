"""Judges the record of a run. It is plain JSON, and nothing here imports the product."""

from tests.chaos.checker import effects, timing, turns
from tests.chaos.checker.reading import Record

RULES = {
    "outcomes": turns.outcomes,
    "order": turns.order,
    "delegations": turns.delegations,
    "histories": turns.histories,
    "health": turns.health,
    "agents": effects.agents,
    "files": effects.files,
    "relays": effects.relays,
    "questions": effects.questions,
    "events": effects.events,
    "watches": effects.watches,
    "fencing": timing.fencing,
    "resuming": timing.resuming,
}


def violations(raw):
    """What is wrong, by rule. A rule that holds is left out."""
    record = Record(raw)
    return {name: found for name, rule in RULES.items() if (found := list(rule(record)))}

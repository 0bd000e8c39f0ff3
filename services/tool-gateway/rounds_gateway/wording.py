"""A turn as Markdown, for clients that show only text. No I/O."""

from rounds_contracts.names import flagged_title
from rounds_contracts.records import Reference
from rounds_contracts.turns import Turn
from rounds_shared.markdown import inert


def as_markdown(turn: Turn) -> str:
    unsaid = [q for q in turn.questions if q.text not in turn.message]
    parts = [turn.message, *(f"{q.agent} asks: {q.text}" for q in unsaid)]
    if turn.sources:
        parts.append("\n".join(["Sources:", *map(_source, turn.sources)]))
    return "\n\n".join(filter(None, parts))


def _source(source: Reference) -> str:
    facts = [f"[{source.id}]", flagged_title(source), source.year and f"({source.year})"]
    link = f" <{source.url}>" if source.url else ""
    return f"- {inert(' '.join(str(fact) for fact in facts if fact))}{link}"

"""Makes ids and arguments that one provider wrote fit for any provider to read."""

import itertools
import re

from pydantic_core import from_json, to_json

from rounds_shared.tool_messages.shapes import Json

# What both providers take: Anthropic limits an id's characters, and OpenAI its length.
ID_CHARS = 40
UNSAFE = re.compile(r"[^a-zA-Z0-9_-]")


class Ids:
    """Gives each call an id that no earlier call has, whatever calls come later."""

    def __init__(self) -> None:
        self._used: set[str] = set()

    def take(self, wanted: str) -> str:
        chosen = UNSAFE.sub("_", wanted[:ID_CHARS]) or "call"
        if chosen in self._used:
            numbered = (f"{chosen[: ID_CHARS - 10]}_{n}" for n in itertools.count(len(self._used)))
            chosen = next(name for name in numbered if name not in self._used)
        self._used.add(chosen)
        return chosen


def parsed_arguments(arguments: str) -> Json | None:
    """None unless the text is a JSON object, which is all that providers take back."""
    try:
        parsed = from_json(arguments, allow_inf_nan=False)
    except ValueError:
        return None
    # A number such as 1e999 parses to infinity, which JSON cannot spell.
    if not isinstance(parsed, dict) or _overflows(parsed):
        return None
    return parsed


def _overflows(parsed: Json) -> bool:
    written = to_json(parsed)
    return b"Infinity" in written and written != to_json(parsed, inf_nan_mode="null")


def wrapped_arguments(arguments: str) -> Json:
    """Stands in for arguments that are not a JSON object, and loses none of their text."""
    return {"_raw": arguments} if arguments.strip() else {}

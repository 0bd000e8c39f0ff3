"""The extractive model's steps for a request to be kept up to date. No I/O."""

import re
from collections.abc import Sequence

from rounds_contracts.records import SOURCE_NAMES
from rounds_contracts.watches import Watch
from rounds_research.extractive.ranking import Need
from rounds_shared.conversation.entries import AssistantEntry, Entry
from rounds_shared.models.extractive import call, results, say

_STOP = re.compile(r"\b(stop|cancel|no longer|don't|do not)\b", re.IGNORECASE)


def set_up(turn: Sequence[Entry], need: Need, schedule: str) -> AssistantEntry:
    request = turn[0].content
    if _STOP.search(request):
        return say(
            "To stop a watch, find its id with `rounds watch`, then `rounds watch remove ID`."
        )
    made = results(turn, "create_watch")
    only_trials = (
        bool(re.search(r"\btrials?\b", request, re.IGNORECASE)) and "paper" not in request.lower()
    )
    # If the registry is switched off, the second try takes whatever sources are on.
    if not made or (only_trials and len(made) == 1 and made[0].is_error):
        sources = ["ctgov"] if only_trials and not made else None
        return call("create_watch", query=" ".join(need.words), cron=schedule, sources=sources)
    if made[-1].is_error:
        return say(f"No watch was set up. {made[-1].content}")
    watch = Watch.model_validate_json(made[-1].content)
    where = ", ".join(SOURCE_NAMES[name] for name in watch.sources or [])
    return say(
        f'Watching "{watch.query}" {schedule} in {where} (watch {watch.id}). The first run only '
        "notes what exists. After that you hear of what is new or changed, while Rounds is running."
    )


def quoted_news(request: str) -> str | None:
    """The report section in a watch's message."""
    lines = [line[2:] for line in request.split("\n") if line.startswith("> ")]
    return "\n".join(lines) if lines and lines[0].startswith("## Watch ") else None

"""E-mail, Slack, Teams, ntfy, webhooks and the rest, through Apprise."""

import asyncio
import hashlib
import logging
import re
from typing import get_args

import apprise

from rounds_contracts.events import Event, Priority
from rounds_shared.retry import OutsideError
from rounds_shared.settings import SetupError

PRIORITIES: tuple[Priority, ...] = get_args(Priority)
LONG_WORK_SECONDS = 120
BODY_CHARS = 10_000

_PREFIX = r"(?:([\w.-]+)(?::(\w+))?=)?"
_SCHEME = r"[a-z][a-z0-9]*://"
# A URL can hold commas of its own, between recipients.
_BETWEEN = re.compile(rf"\s+|,\s*(?=(?:[\w.:-]+=)?{_SCHEME})")
_ENTRY = re.compile(rf"{_PREFIX}({_SCHEME}.*)")
_TITLES = {
    "question": "has a question",
    "approval": "needs your approval",
    "relay": "has news",
    "turn": "has finished",
}


def priority_of(event: Event) -> Priority | None:
    """None for what only the people in the conversation need to see."""
    if event.kind == "turn":
        asked_for = event.channel != "background" and event.status in ("done", "failed")
        return "normal" if asked_for and (event.seconds or 0) >= LONG_WORK_SECONDS else None
    if event.kind == "relay":
        return event.priority
    return "high" if event.kind in _TITLES else None


class Notifications:
    def __init__(self, workspace: str, lowest: Priority, url: str) -> None:
        self.workspace, self._lowest = workspace, lowest
        self.name = f"{url.partition(':')[0]}-{hashlib.sha256(url.encode()).hexdigest()[:8]}"
        # Emoji codes and escapes in a source's text must stay as they are.
        asset = apprise.AppriseAsset(app_id="Rounds", interpret_emojis=False, async_mode=False)
        self._apprise = apprise.Apprise(asset=asset)
        self.is_valid = self._apprise.add(url)

    def wants(self, event: Event) -> bool:
        priority = priority_of(event)
        return priority is not None and PRIORITIES.index(priority) >= PRIORITIES.index(self._lowest)

    async def deliver(self, event: Event, number: int) -> None:
        is_high = priority_of(event) == "high"
        sent = await asyncio.to_thread(
            self._apprise.notify,
            body=event.text[:BODY_CHARS] or "(no text)",
            # Only ids, so that no one's text ever reaches a header.
            title=f"Rounds ({self.workspace}): {event.agent} {_TITLES[event.kind]}",
            notify_type=apprise.NotifyType.WARNING if is_high else apprise.NotifyType.INFO,
            body_format=apprise.NotifyFormat.TEXT,
        )
        if not sent:
            raise OutsideError("it refused the message, or could not be reached")

    async def serve(self) -> None:
        """Nothing comes back by these channels."""


def configured(setting: str) -> list[Notifications]:
    """From entries of the form [WORKSPACE[:PRIORITY]=]URL."""
    # Apprise logs URLs, which hold passwords and tokens.
    logging.getLogger("apprise").disabled = True
    channels = {}
    for place, entry in enumerate(filter(None, _BETWEEN.split(setting.strip(", "))), 1):
        match = _ENTRY.fullmatch(entry)
        lowest = next((p for p in PRIORITIES if match and p == (match[2] or "normal")), None)
        channel = match and lowest and Notifications(match[1] or "default", lowest, match[3])
        if not channel or not channel.is_valid:
            form = "an Apprise URL, or WORKSPACE=URL, or WORKSPACE:high=URL"
            raise SetupError(f"ROUNDS_NOTIFY_URLS: entry {place} is not {form}.")
        channels[channel.workspace, channel.name] = channel
    return list(channels.values())

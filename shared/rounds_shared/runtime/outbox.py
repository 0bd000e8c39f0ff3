"""Publishes an outbox's letters, and forgets them when their receiver confirms."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from typing import Any

from rounds_contracts import subjects
from rounds_contracts.letters import Body, Confirmation, Letters, Route
from rounds_contracts.subjects import Topic
from rounds_shared.bus import Bus
from rounds_shared.connections import Connections
from rounds_shared.runtime.scripts import NOBODY, Scripts
from rounds_shared.tasks import Runs, Tasks

TOPICS: dict[str, Topic[Any]] = {
    "relay": subjects.RELAYS,
    "event": subjects.EVENTS,
    "control": subjects.CONTROLS,
}
BATCH_LETTERS = 32
BATCH_CHARS = 200_000
# Lone letters are confirmed on this beat, so that their sender forgets many with one sync.
CONFIRM_SECONDS = 0.2


class Outboxes:
    def __init__(self, links: Connections, tasks: Tasks) -> None:
        self._letters: dict[str, str] = {}
        self._runs = Runs[str](tasks, lambda box: publish(links, box, self._letters.pop(box, "")))

    def nudge(self, posted: str) -> None:
        """Takes an outbox's name, and on a second line its only letter, if that is known."""
        box, _, self._letters[box] = posted.partition("\n")
        self._runs.nudge(box)


async def publish(links: Connections, box: str, only: str = "") -> None:
    key = f"{links.prefix}:outbox:{box}"
    stored = [only] if only else await links.redis.lrange(key, 0, BATCH_LETTERS - 1)
    if not stored:
        return
    bodies: list[object] = []
    room = BATCH_CHARS
    for letter in map(str, stored):
        room -= len(letter)
        if room < 0 and bodies:
            break
        bodies.append(json.loads(letter.partition(" ")[2]))
    route, workspace, agent, incarnation = box.split("/")
    letters = TOPICS[route].message(
        sender={
            "service": links.service,
            "workspace": workspace,
            "agent": agent,
            "incarnation": incarnation,
        },
        first=str(stored[0]).partition(" ")[0],
        bodies=bodies,
        more=len(bodies) < len(stored),
    )
    await links.bus.publish(TOPICS[route], letters)


async def forget(scripts: Scripts, confirmation: Confirmation) -> None:
    box = f"{confirmation.route}/{confirmation.sender.workspace}/{confirmation.sender.key}"
    await scripts.run("confirm", NOBODY, box, confirmation.through)


def receive(bus: Bus, route: Route, take: Callable[[Letters[Body]], Awaitable[int]]) -> None:
    """`take` stores the letters and returns the number of the last one stored."""

    async def handle(letters: Letters[Body]) -> None:
        confirmation = Confirmation(sender=letters.sender, route=route, through=await take(letters))
        if len(letters.bodies) == 1 and not letters.more:
            await asyncio.sleep(CONFIRM_SECONDS - time.monotonic() % CONFIRM_SECONDS)
        await bus.publish(subjects.CONFIRMATIONS[letters.sender.service], confirmation)

    bus.listen(TOPICS[route], handle)

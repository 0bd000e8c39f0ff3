"""Progress for whoever is listening now. None of it is stored."""

import math
import time
from typing import Literal

from cachetools import TTLCache

from rounds_contracts import limits, subjects
from rounds_contracts.agents import InWorkspace
from rounds_contracts.events import Event, LiveEvent
from rounds_contracts.turns import Origin
from rounds_shared.bus import Bus
from rounds_shared.runtime.scripts import Address

# Tokens are gathered for this long, so that a fast model does not cost a publish for each.
GATHER_SECONDS = 0.05


class Audience:
    """Publishes a workspace's live events only while some gateway has a listener for them."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._listening: TTLCache[str, None] = TTLCache(math.inf, 3 * limits.LISTENING_SECONDS)
        bus.listen(subjects.LISTENING, self._note, every_replica=True)

    async def _note(self, heard: InWorkspace) -> None:
        self._listening[heard.workspace] = None

    def attends(self, workspace: str) -> bool:
        return workspace in self._listening

    async def tell(self, workspace: str, event: Event) -> None:
        if self.attends(workspace):
            await self._bus.publish(subjects.LIVE, LiveEvent(workspace=workspace, event=event))


class Live:
    def __init__(self, audience: Audience, address: Address, origin: Origin) -> None:
        self._audience, self._address, self._origin = audience, address, origin
        self._gathered: list[str] = []
        self._flushed_at = 0.0

    async def step(self, text: str) -> None:
        await self.flush()
        await self._publish("step", text)

    async def text(self, piece: str) -> None:
        self._gathered.append(piece)
        if time.monotonic() - self._flushed_at >= GATHER_SECONDS:
            await self.flush()

    async def flush(self) -> None:
        text, self._gathered = "".join(self._gathered), []
        if text:
            self._flushed_at = time.monotonic()
            await self._publish("delta", text)

    async def _publish(self, kind: Literal["step", "delta"], text: str) -> None:
        if not self._audience.attends(self._address.workspace):
            return
        event = Event(
            kind=kind,
            agent=self._address.agent,
            turn=self._origin.turn,
            channel=self._origin.channel,
            text=text[: limits.MESSAGE_CHARS],
        )
        await self._audience.tell(self._address.workspace, event)

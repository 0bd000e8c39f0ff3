"""Progress for whoever is listening now. None of it is stored."""

import time
from typing import Literal

from rounds_contracts import limits, subjects
from rounds_contracts.events import Event, LiveEvent
from rounds_contracts.turns import Origin
from rounds_shared.bus import Bus
from rounds_shared.runtime.scripts import Address

# Tokens are gathered for this long, so that a fast model does not cost a publish for each.
GATHER_SECONDS = 0.05


class Live:
    def __init__(self, bus: Bus, address: Address, origin: Origin) -> None:
        self._bus, self._address, self._origin = bus, address, origin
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
        event = Event(
            kind=kind,
            agent=self._address.agent,
            turn=self._origin.turn,
            channel=self._origin.channel,
            text=text[: limits.MESSAGE_CHARS],
        )
        live = LiveEvent(workspace=self._address.workspace, event=event)
        await self._bus.publish(subjects.LIVE, live)

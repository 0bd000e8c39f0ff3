"""One workspace at a gateway."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import aiohttp

from rounds_contracts.base import COORDINATOR
from rounds_contracts.checks import Checked
from rounds_contracts.errors import Code, Problem, RoundsError
from rounds_contracts.events import Event
from rounds_contracts.records import ImportReport
from rounds_contracts.turns import Turn
from rounds_shared.http import Frame, open_session, read_frames

CHANNEL = "terminal"
# How long a gateway may be away before the command gives up.
OUTAGE_SECONDS = 20


class Client:
    def __init__(self, url: str, workspace: str) -> None:
        self._url, self._base = url, f"{url}/agents/interaction/{workspace}"
        self._session = open_session(url, aiohttp.ClientTimeout(sock_connect=5))

    async def aclose(self) -> None:
        await self._session.close()

    async def add(self, path: Path) -> ImportReport:
        name = {"filename": path.name.encode(errors="replace").decode()[-255:]}
        with path.open("rb") as file:
            reply = await self._once("POST", "/library", params=name, data=file)
        return ImportReport.model_validate(reply)

    async def send(self, turn: str, message: str, reply_to: str | None) -> Turn:
        body = {"id": turn, "message": message, "reply_to": reply_to, "channel": CHANNEL}
        return await self._turn("POST", "/message", json=body, headers={"Prefer": "respond-async"})

    async def finished(self, agent: str, turn_id: str) -> Turn:
        path = "" if agent == COORDINATOR else f"/agents/{agent}"
        while True:
            turn = await self._turn("GET", f"{path}/turns/{turn_id}", params={"wait": 30})
            if turn.status != "working":
                return turn

    async def check(self, text: str) -> Checked:
        return Checked.model_validate(await self._once("POST", "/check", json={"text": text}))

    async def cancel(self, turn: str) -> None:
        await self._once("POST", f"/turns/{turn}/cancel")

    def file_url(self, agent: str, path: str) -> str:
        return f"{self._base}/agents/{agent}/files/{quote(path)}"

    async def events(self, on_open: Callable[[], None]) -> AsyncIterator[Event]:
        """Without end, resuming wherever the stream broke."""
        cursor: dict[str, str] = {}
        while True:
            with suppress(aiohttp.ClientError):
                async for frame in self._frames(cursor):
                    on_open()
                    if frame.id:
                        cursor["Last-Event-ID"] = frame.id
                    # A later release may send kinds of event that this one does not know.
                    with suppress(ValueError):
                        yield Event.model_validate_json(frame.data)
            await asyncio.sleep(0.5)

    async def _frames(self, headers: dict[str, str]) -> AsyncIterator[Frame]:
        async with self._session.get(f"{self._base}/events", headers=headers) as response:
            async for frame in read_frames(response.content.iter_any()):
                yield frame

    async def _turn(self, method: str, path: str, **options: Any) -> Turn:
        """Each of these requests names its turn, so it is safe to repeat."""
        clock, give_up_at = asyncio.get_running_loop().time, None
        while True:
            try:
                return Turn.model_validate(await self._once(method, path, **options))
            except RoundsError as error:
                give_up_at = give_up_at or clock() + OUTAGE_SECONDS
                if error.code != Code.UNAVAILABLE or clock() > give_up_at:
                    raise
            await asyncio.sleep(0.5)

    async def _once(self, method: str, path: str, **options: Any) -> Any:
        try:
            async with self._session.request(method, self._base + path, **options) as response:
                body = await response.json()
        except aiohttp.ClientError as error:
            raise RoundsError(
                Code.UNAVAILABLE, f"Rounds is not answering at {self._url}."
            ) from error
        # A failed turn has an error too, beside its status.
        if "error" in body and "status" not in body:
            raise RoundsError.of(Problem.model_validate(body["error"]))
        return body

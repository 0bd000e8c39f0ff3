"""One workspace at a gateway."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

import aiohttp

from rounds_contracts.base import COORDINATOR
from rounds_contracts.checks import Checked
from rounds_contracts.errors import Code, Problem, RoundsError
from rounds_contracts.events import Event
from rounds_contracts.records import Export, ImportReport, Results, Search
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

    async def add(self, path: Path, on_progress: Callable[[int], None]) -> ImportReport:
        name = {"filename": path.name.encode(errors="replace").decode()[-255:]}
        options: dict[str, Any] = {"params": name, "headers": {"Accept": "application/x-ndjson"}}
        with path.open("rb") as file:
            async with self._reply("POST", "/library", data=file, **options) as reply:
                while line := await reply.content.readline(max_line_length=2**24):
                    if "error" in (step := json.loads(line)):
                        raise RoundsError.of(Problem.model_validate(step["error"]))
                    if step.get("report"):
                        return ImportReport.model_validate(step["report"])
                    on_progress(step["records"])
        raise RoundsError(Code.UNAVAILABLE, f"Rounds stopped answering at {self._url}.")

    async def search(self, wanted: Search) -> Results:
        sources = ",".join(wanted.sources or [])
        params = {"q": wanted.query, "sources": sources, "limit": wanted.limit}
        return Results.model_validate(await self.request("GET", "/search", params=params))

    async def read(self, path: str, version: int | None) -> str:
        params = {} if version is None else {"version": version}
        async with self._reply("GET", path, params=params) as reply:
            return await reply.text()

    async def download(self, path: str, file: IO[bytes], **params: Any) -> None:
        async with self._reply("GET", path, params=params) as reply:
            async for chunk in reply.content.iter_any():
                file.write(chunk)

    async def ready(self) -> None:
        async with self._reply("GET", "/ready", root=self._url):
            pass

    async def agent_ids(self) -> list[str]:
        return [agent["id"] for agent in (await self.request("GET", "/agents"))["agents"]]

    async def export(self, wanted: Export) -> bytes:
        params = wanted.model_dump(mode="json", exclude={"workspace", "agent"}, exclude_none=True)
        async with self._reply("GET", f"/agents/{wanted.agent}/export", params=params) as reply:
            return await reply.read()

    @asynccontextmanager
    async def _reply(
        self, method: str, path: str, root: str | None = None, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """For a reply that is JSON only if it is a refusal."""
        try:
            async with self._session.request(
                method, (root or self._base) + path, **options
            ) as reply:
                if not reply.ok:
                    raise RoundsError.of(Problem.model_validate((await reply.json())["error"]))
                yield reply
        except aiohttp.ClientError as error:
            message = f"Rounds is not answering at {self._url}."
            raise RoundsError(Code.UNAVAILABLE, message) from error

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
        return Checked.model_validate(await self.request("POST", "/check", json={"text": text}))

    async def cancel(self, turn: str) -> None:
        await self.request("POST", f"/turns/{turn}/cancel")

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
                return Turn.model_validate(await self.request(method, path, **options))
            except RoundsError as error:
                give_up_at = give_up_at or clock() + OUTAGE_SECONDS
                if error.code != Code.UNAVAILABLE or clock() > give_up_at:
                    raise
            await asyncio.sleep(0.5)

    async def request(self, method: str, path: str, **options: Any) -> Any:
        try:
            async with self._session.request(method, self._base + path, **options) as response:
                body = {} if response.status == 204 else await response.json()
        except aiohttp.ClientError as error:
            raise RoundsError(
                Code.UNAVAILABLE, f"Rounds is not answering at {self._url}."
            ) from error
        # A failed turn has an error too, beside its status.
        if "error" in body and "status" not in body:
            raise RoundsError.of(Problem.model_validate(body["error"]))
        return body

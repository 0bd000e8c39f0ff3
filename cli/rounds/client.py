"""One workspace at a gateway."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import quote

import aiohttp

from rounds.line import CHANNEL as CHANNEL
from rounds.line import OUTAGE_SECONDS as OUTAGE_SECONDS
from rounds.line import Line
from rounds.refusals import parsed, refusal
from rounds_contracts.base import COORDINATOR
from rounds_contracts.checks import Checked
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.events import Event
from rounds_contracts.records import Export, ImportReport, Results, Search
from rounds_contracts.turns import Turn
from rounds_shared.http import Frame, open_session, read_frames

T = TypeVar("T")


class Client:
    def __init__(self, url: str, workspace: str, key: str | None = None) -> None:
        self.line = Line(url, workspace, key)
        self._url, self._base = self.line.url, self.line.base
        self._session = open_session(self._url, aiohttp.ClientTimeout(sock_connect=5))
        self._session.headers.update(self.line.credentials)

    async def aclose(self) -> None:
        await self._session.close()

    async def add(self, path: Path, on_progress: Callable[[int], None]) -> ImportReport:
        name = {"filename": path.name.encode(errors="replace").decode()[-255:]}
        options: dict[str, Any] = {"params": name, "headers": {"Accept": "application/x-ndjson"}}
        with path.open("rb") as file:
            async with self._reply("POST", "/library", data=file, **options) as reply:
                while line := await reply.content.readline(max_line_length=2**24):
                    if (step := parsed(line)).get("report"):
                        return ImportReport.model_validate(step["report"])
                    if "records" not in step:
                        raise refusal(self._url, step, reply.status)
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
        try:
            async with self._session.request(
                method, (root or self._base) + path, **options
            ) as reply:
                # A failed turn is an answer, though its status is 502.
                if not reply.ok and "pending" not in (body := parsed(await reply.read())):
                    raise refusal(self._url, body, reply.status)
                yield reply
        except aiohttp.ClientError as error:
            raise refusal(self._url) from error

    async def send(self, turn: str, message: str, reply_to: str | None) -> Turn:
        return Turn(**await in_thread(partial(self.line.send, turn, message, reply_to)))

    async def finished(self, agent: str, turn_id: str) -> Turn:
        specialist = None if agent == COORDINATOR else agent
        return Turn(**await in_thread(partial(self.line.finished, specialist, turn_id)))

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

    async def request(self, method: str, path: str, **options: Any) -> Any:
        async with self._reply(method, path, **options) as reply:
            if not (body := parsed(await reply.read())) and reply.status != 204:
                raise refusal(self._url, body, reply.status)
            return body


async def in_thread(work: Callable[[threading.Event], T]) -> T:
    """The event is set once nobody waits.

    With `asyncio.to_thread`, a few long waits would fill its pool and hold up the program's exit.
    """
    outcome, closed = Future[T](), threading.Event()

    def run() -> None:
        try:
            outcome.set_result(work(closed))
        except Exception as error:  # noqa: BLE001 - raised again in the caller
            outcome.set_exception(error)

    outcome.set_running_or_notify_cancel()
    threading.Thread(target=run, daemon=True).start()
    try:
        return await asyncio.wrap_future(outcome)
    finally:
        closed.set()

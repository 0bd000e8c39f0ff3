"""A line to a workspace's interaction agent.

It uses the standard library alone: importing pydantic and aiohttp takes ten times as long as the
turn of a model that answers at once.
"""

import json
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPException
from threading import Event
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote_to_bytes, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from rounds import screen
from rounds_shared.environment import proxy_for

CHANNEL = "terminal"
# How long a gateway may be away before the command gives up.
OUTAGE_SECONDS = 20
WAIT_SECONDS = 30
RETRY_SECONDS = 0.5
LIMITED_SECONDS = 5
CANCEL_SECONDS = 5
_AWAY = (OSError, HTTPException, ValueError)


class Fields(dict[str, Any]):
    """A JSON object, read as the contract's class would be."""

    def __getattr__(self, name: str) -> Any:
        return self.get(name)


class _Redirects(HTTPRedirectHandler):
    """urllib would not repeat a POST where a proxy says to."""

    def redirect_request(self, *arguments: Any) -> Request | None:
        request, _, status, _, _, url = arguments
        if status in (307, 308):
            return Request(url, request.data, request.headers)
        return super().redirect_request(*arguments)


class Line:
    def __init__(self, url: str, workspace: str, key: str | None = None) -> None:
        # A proxy's password may be in the URL, which is shown to the user.
        login, at, _ = urlsplit(url).netloc.rpartition("@")
        self.url, self.workspace = url.replace(login + at, "", 1), workspace
        self.base = f"{self.url}/agents/interaction/{workspace}"
        basic = b64encode(unquote_to_bytes(login if ":" in login else f"{login}:")).decode()
        self.credentials = bearing(key) or ({"Authorization": f"Basic {basic}"} if at else {})
        proxy = proxy_for(self.url)
        proxies = ProxyHandler({url.partition(":")[0]: proxy} if proxy else {})
        self._opener = build_opener(proxies, _Redirects)

    def send(self, turn: str, message: str, reply_to: str | None, closed: Event) -> Any:
        body = {"id": turn, "message": message, "reply_to": reply_to, "channel": CHANNEL}
        return self._turn("/message", closed, body)

    def finished(self, agent: str | None, turn_id: str, closed: Event) -> Any:
        path = f"/agents/{agent}" if agent else ""
        while True:
            turn = self._turn(f"{path}/turns/{quote(turn_id)}?wait={WAIT_SECONDS}", closed)
            if turn.status != "working":
                return turn

    def cancel(self, turn: str) -> bool:
        with suppress(*_AWAY), self._open(f"/turns/{turn}/cancel", {}, CANCEL_SECONDS):
            return True
        return False

    def events(self, opened: Event, closed: Event) -> Iterator[Any]:
        """Until `closed`, resuming wherever the stream broke. `opened` is set on the first try."""
        after = ""
        while not closed.is_set():
            with suppress(*_AWAY), self._open(f"/events{after}") as stream:
                opened.set()
                frame: dict[bytes, bytes] = {}
                while not closed.is_set() and (line := stream.readline()):
                    name, _, value = line.partition(b": ")
                    frame[name] = value
                    if line == b"\n":
                        after = f"?after={int(frame[b'id'])}" if b"id" in frame else after
                        yield json.loads(frame.get(b"data", b"{}"), object_hook=Fields)
                        frame = {}
            opened.set()
            closed.wait(RETRY_SECONDS)

    def _turn(self, path: str, closed: Event, body: object = None) -> Any:
        """Each of these requests names its turn, so it is safe to repeat until `closed`."""
        give_up_at, is_accepted = None, body is None
        while not closed.is_set():
            status, reply = self._reply(path, body)
            # A failed turn has an error too, so a turn is known by its shape.
            if isinstance(reply.pending, list):
                return reply
            code = reply.error.code if isinstance(reply.error, Fields) else None
            if is_accepted and code == "rate_limited":
                give_up_at = None
                closed.wait(LIMITED_SECONDS)
                continue
            # A proxy may say anything while the gateway behind it restarts.
            is_away = code == "unavailable" if code else is_accepted or not 0 < status < 500
            if not is_away or (give_up_at and time.monotonic() > give_up_at):
                from rounds.refusals import refusal

                raise refusal(self.url, reply, status)
            if not give_up_at:
                give_up_at = time.monotonic() + OUTAGE_SECONDS
                screen.note(f"No answer from {self.url}. Trying for {OUTAGE_SECONDS} s…")
            closed.wait(RETRY_SECONDS)
        raise InterruptedError

    def _reply(self, path: str, body: object) -> tuple[int, Fields]:
        """The status is 0 if no whole reply came."""
        try:
            try:
                response = self._open(path, body)
            except HTTPError as refused:
                response = refused
            with response:
                content = response.read()
        except _AWAY:
            return 0, Fields()
        with suppress(ValueError):
            if isinstance(reply := json.loads(content, object_hook=Fields), Fields):
                return response.status, reply
        return response.status, Fields()

    def _open(self, path: str, body: object = None, seconds: float = 2 * WAIT_SECONDS) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "Prefer": "respond-async"}
        request = Request(self.base + path, data, headers)
        request.unredirected_hdrs.update(self.credentials)
        return self._opener.open(request, timeout=seconds)


def bearing(key: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}

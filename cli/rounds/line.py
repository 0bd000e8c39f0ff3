"""A line to a workspace's interaction agent.

It uses the standard library alone: importing pydantic and aiohttp takes ten times as long as the
turn of a model that answers at once.
"""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPException
from threading import Event
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from rounds_shared.environment import proxy_for

CHANNEL = "terminal"
# How long a gateway may be away before the command gives up.
OUTAGE_SECONDS = 20
WAIT_SECONDS = 30
RETRY_SECONDS = 0.5
_AWAY = (OSError, HTTPException, ValueError)


class Fields(dict[str, Any]):
    """A JSON object, read as the contract's class would be."""

    def __getattr__(self, name: str) -> Any:
        return self.get(name)


class Line:
    def __init__(self, url: str, workspace: str, key: str | None = None) -> None:
        self.url, self.workspace, self._key = url, workspace, key
        self.base = f"{url}/agents/interaction/{workspace}"
        proxy = proxy_for(url)
        self._opener = build_opener(ProxyHandler({url.partition(":")[0]: proxy} if proxy else {}))

    def send(self, turn: str, message: str, reply_to: str | None) -> Any:
        body = {"id": turn, "message": message, "reply_to": reply_to, "channel": CHANNEL}
        return self._turn("/message", body)

    def finished(self, agent: str | None, turn_id: str) -> Any:
        path = f"/agents/{agent}" if agent else ""
        while True:
            turn = self._turn(f"{path}/turns/{turn_id}?wait={WAIT_SECONDS}")
            if turn.status != "working":
                return turn

    def cancel(self, turn: str) -> bool:
        with suppress(*_AWAY), self._open(f"/turns/{turn}/cancel", {}):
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

    def _turn(self, path: str, body: object = None) -> Any:
        """Each of these requests names its turn, so it is safe to repeat."""
        give_up_at = None
        while True:
            reply = self._reply(path, body)
            # A failed turn has an error too, beside its status.
            if reply.status:
                return reply
            give_up_at = give_up_at or time.monotonic() + OUTAGE_SECONDS
            code = reply.error and reply.error.code
            is_passing = code in (None, "unavailable") and time.monotonic() < give_up_at
            # Work that was accepted is worth waiting for.
            if not (is_passing or (code == "rate_limited" and body is None)):
                from rounds.refusals import refusal

                raise refusal(self.url, reply)
            time.sleep(RETRY_SECONDS if is_passing else OUTAGE_SECONDS / 4)

    def _reply(self, path: str, body: object) -> Fields:
        with suppress(*_AWAY):
            try:
                response = self._open(path, body)
            except HTTPError as refused:
                response = refused
            with response:
                return Fields(json.load(response, object_hook=Fields))
        return Fields()

    def _open(self, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "Prefer": "respond-async"}
        request = Request(self.base + path, data, headers)
        if self._key:
            request.add_unredirected_header("Authorization", f"Bearer {self._key}")
        return self._opener.open(request, timeout=2 * WAIT_SECONDS)

"""HTTP to one server of an AO network."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from rounds_shared.http import open_session, read_at_most
from rounds_shared.retry import OutsideError, retry_after

MOST_BYTES = 16 * 2**20
MOST_REDIRECTS = 3
EXCERPT_CHARS = 300


class RefusedError(OutsideError):
    """The request certainly had no effect. After any other error, it may have had."""


class NotReadyError(OutsideError):
    """The result is still being computed."""


@dataclass(frozen=True)
class Response:
    unit: str
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    @property
    def summary(self) -> str:
        text = " ".join(self.text[: 4 * EXCERPT_CHARS].split())[:EXCERPT_CHARS]
        said = "an HTML page" if text.startswith("<") else text or "no text"
        return f"{self.unit} answered {self.status}: {said}"

    def error(self, kind: type[OutsideError] = OutsideError, *, passing: bool) -> OutsideError:
        wait = retry_after(self.headers.get("Retry-After"))
        return kind(self.summary, passing=passing, retry_after=wait)

    def json(self) -> dict[str, Any]:
        """The object in a successful reply."""
        if not self.ok:
            raise self.error(passing=self.status == 429 or self.status >= 500)
        try:
            if isinstance(parsed := json.loads(self.text), dict):
                return parsed
        except (ValueError, RecursionError):
            pass
        raise self.error(passing=False)

    def computed(self) -> dict[str, Any]:
        """The same, from a server that may not have caught up with the process."""
        if self.status in (202, 404, 425, 429, 503) or self.body.strip() == b"null":
            raise self.error(NotReadyError, passing=True)
        return self.json()


class Unit:
    """Errors give its `name`, never its URL, which may hold a key."""

    def __init__(self, name: str, url: str, headers: Mapping[str, str] | None = None) -> None:
        self._name, self._url, self._headers = name, URL(url), dict(headers or {})
        self._session = open_session(url, aiohttp.ClientTimeout(connect=10))
        self.host = self._url.host_port_subcomponent

    async def aclose(self) -> None:
        await self._session.close()

    async def get(self, path: str) -> Response:
        return await self._ask("GET", path, None, {})

    async def post(self, path: str, body: bytes, headers: Mapping[str, str]) -> Response:
        return await self._ask("POST", path, body, headers)

    async def post_json(self, path: str, body: object) -> Response:
        headers = {"Content-Type": "application/json"}
        return await self.post(path, json.dumps(body).encode(), headers)

    async def _ask(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str]
    ) -> Response:
        """`path` is sent as it is, so it must already be escaped."""
        url = URL(str(self._url).rstrip("/") + path, encoded=True)
        for _ in range(MOST_REDIRECTS + 1):
            response = await self._once(method, url, body, {**self._headers, **headers})
            # Only these two promise that the request is still to be made, with the same body.
            if response.status not in (307, 308) or "Location" not in response.headers:
                return response
            url = url.join(URL(response.headers["Location"]))
        raise RefusedError(f"{self._name} redirects without end")

    async def _once(
        self, method: str, url: URL, body: bytes | None, headers: Mapping[str, str]
    ) -> Response:
        try:
            async with self._session.request(
                method, url, data=body, headers=headers, allow_redirects=False
            ) as response:
                if (content := await read_at_most(response, MOST_BYTES)) is None:
                    raise OutsideError(f"{self._name} sent over {MOST_BYTES >> 20} MB")
                return Response(self._name, response.status, response.headers, content)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise RefusedError(f"{self._name} cannot be reached", passing=True) from error
        except aiohttp.ClientError as error:
            message = f"{self._name} broke off its answer ({type(error).__name__})"
            raise OutsideError(message, passing=True) from error

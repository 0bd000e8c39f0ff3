"""Requests to one source: paced, tried again, and failing with words that are safe to show."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import TypeVar
from urllib.parse import urlencode

import aiohttp
from opentelemetry.trace import SpanKind

from rounds_research.sources.pace import Pace
from rounds_shared import metrics, tracing
from rounds_shared.http import open_session, read_at_most
from rounds_shared.retry import OutsideError, retry_after, retrying

T = TypeVar("T")

TRIES = 3
# Above this, a request is posted if the source allows it.
SHORT_URL_CHARS = 1000
# Servers commonly refuse a request line of 8 kB.
LONGEST_URL_CHARS = 7500
LONGEST_REPLY_BYTES = 64 * 2**20


class Endpoint:
    def __init__(self, url: str, pace: Pace, key: str | None = None) -> None:
        self._url, self._pace, self._key = url, pace, key
        self._session = open_session(url, aiohttp.ClientTimeout(total=15, connect=4))

    async def aclose(self) -> None:
        await self._session.close()

    async def ask(
        self,
        path: str,
        fields: Mapping[str, str | None],
        read: Callable[[bytes], T],
        *,
        post_to: str | None = None,
        absent: T | None = None,
        also_read: Collection[int] = (),
        also_retry: Collection[int] = (),
    ) -> T:
        """The reply as `read` gives it, or `absent`, if given, for HTTP 204 and 404."""
        given = {name: v for name, v in {**fields, "api_key": self._key}.items() if v is not None}
        length = len(urlencode(given))
        if not post_to and length > LONGEST_URL_CHARS:
            raise OutsideError("the query is too long for it")

        async def attempt() -> T:
            await self._pace.wait()
            if post_to and length > SHORT_URL_CHARS:
                status, body, wait = await self._send("POST", post_to, data=given)
            else:
                status, body, wait = await self._send("GET", path, params=given)
            if status == 200 or status in also_read:
                return await asyncio.to_thread(_checked, read, body)
            if absent is not None and status in (204, 404):
                return absent
            passing = status == 429 or status >= 500 or status in also_retry
            fault = "the source refused: HTTP" if status in (401, 403) else "it answered HTTP"
            raise OutsideError(f"{fault} {status}", passing=passing, retry_after=wait)

        try:
            return await retrying(lambda: self._observed(attempt), tries=TRIES, longest_wait=10)
        except OutsideError as error:
            if self._key and self._key in str(error):
                raise OutsideError(str(error).replace(self._key, "[key]")) from None
            raise

    async def _observed(self, attempt: Callable[[], Awaitable[T]]) -> T:
        source = self._pace.source
        with (
            tracing.span(f"source {source}", kind=SpanKind.CLIENT),
            metrics.outcome_in(metrics.SOURCE_REQUESTS, source),
        ):
            return await attempt()

    async def _send(
        self,
        method: str,
        path: str,
        params: dict[str, str] | None = None,
        data: dict[str, str] | None = None,
    ) -> tuple[int, bytes, float]:
        """The status, the body, and how long the source asks us to wait."""
        request = self._session.request(
            method, self._url + path, params=params, data=data, allow_redirects=False
        )
        # aiohttp's own messages can quote the URL, which holds the key and the question.
        try:
            async with request as reply:
                if (body := await read_at_most(reply, LONGEST_REPLY_BYTES)) is None:
                    raise OutsideError(f"its reply is over {LONGEST_REPLY_BYTES >> 20} MB")
                return reply.status, body, retry_after(reply.headers.get("Retry-After"))
        except TimeoutError:
            raise OutsideError("it did not answer in time", passing=True) from None
        except aiohttp.ClientConnectorError:
            raise OutsideError("it could not be reached", passing=True) from None
        except aiohttp.ClientError:
            raise OutsideError("the connection broke", passing=True) from None


def _checked(read: Callable[[bytes], T], body: bytes) -> T:
    try:
        return read(body)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise OutsideError("its reply is cut off or malformed", passing=True) from error


def reported(error: object, *, passing: bool = True) -> OutsideError:
    return OutsideError(f"it reported: {' '.join(str(error).split())[:200]}", passing=passing)

"""One request to the provider. Nothing is retried here, because the client's SDK retries."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from pydantic_core import to_json

from rounds_gateway.errors import PassedOnError
from rounds_shared.http import open_session, read_frames
from rounds_shared.models.provider import LONGEST_REPLY_SECONDS
from rounds_shared.models.wire import Dialect
from rounds_shared.settings import Settings
from rounds_shared.tool_messages import Json

# A reply that is not streamed is silent until it is whole. The providers' SDKs wait this long.
UNSTREAMED_SECONDS = 600
_PASSED_ON = ("Retry-After", "retry-after-ms", "x-should-retry")


class Upstream:
    def __init__(self, dialect: Dialect, settings: Settings) -> None:
        self.dialect, self._key = dialect, settings.provider_key()
        self._headers = {**dialect.headers, "Content-Type": "application/json"}
        silence = max(settings.model_timeout, UNSTREAMED_SECONDS)
        timeout = aiohttp.ClientTimeout(LONGEST_REPLY_SECONDS, sock_connect=10, sock_read=silence)
        self._session = open_session(dialect.url, timeout)

    async def aclose(self) -> None:
        await self._session.close()

    @asynccontextmanager
    async def post(self, body: Json) -> AsyncIterator[aiohttp.ClientResponse]:
        """Also reports a reply that proves malformed while the caller reads it."""
        data = to_json(body, inf_nan_mode="null")
        try:
            async with self._session.post(
                self.dialect.url, data=data, headers=self._headers, allow_redirects=False
            ) as response:
                if response.status != 200:
                    headers = {h: response.headers[h] for h in _PASSED_ON if h in response.headers}
                    status = response.status if response.status >= 400 else 502
                    raise self._refusal(status, await response.text(errors="replace"), headers)
                yield response
        except TimeoutError as error:
            raise failure(504, "The provider did not answer in time.") from error
        except aiohttp.ClientError as error:
            raise failure(502, f"The connection to the provider failed: {error}") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise failure(502, f"The provider's reply is malformed: {error!r}") from error

    async def events(self, response: aiohttp.ClientResponse) -> AsyncIterator[tuple[Json, str]]:
        """Each event, parsed and as it came."""
        async for frame in read_frames(response.content.iter_any()):
            if frame.data and frame.data != "[DONE]":
                event = json.loads(frame.data)
                if event.get("error"):
                    raise self._refusal(502, frame.data, {})
                yield event, frame.data

    def _refusal(self, status: int, text: str, headers: dict[str, str]) -> PassedOnError:
        if len(self._key) > 8:
            text = text.replace(self._key, "[key]")
        try:
            error = json.loads(text)["error"]
            known = {"message": str(error["message"])}
            known |= {key: error[key] for key in ("type", "code", "param") if error.get(key)}
        except (ValueError, LookupError, TypeError):
            known = {"message": f"The provider answered HTTP {status}: {text[:500]}"}
        return PassedOnError(status, _shape(status) | known, headers)


def failure(status: int, message: str) -> PassedOnError:
    return PassedOnError(status, _shape(status) | {"message": message}, {})


def broke_off() -> PassedOnError:
    return failure(502, "The provider's reply broke off.")


def _shape(status: int) -> Json:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"type": kind, "code": "model_failed", "param": None, "details": []}

"""Streams one reply from a provider.

The providers' SDKs are not used: posting the same bytes through one costs four times the CPU,
and Rounds needs neither their retries nor their typed messages.
"""

import hashlib
import json
import re

import aiohttp
from pydantic_core import to_json
from yarl import URL

from rounds_shared.conversation import compaction
from rounds_shared.conversation.context import BYTES_PER_TOKEN, Context, text_of, tokens_in
from rounds_shared.conversation.entries import AssistantEntry, Thinking, UserEntry
from rounds_shared.http import Pieces, open_session, read_frames
from rounds_shared.models.base import ContextOverflowError, OnText, Prompt
from rounds_shared.models.wire import Dialect, Draft, Wire, finished_calls, joined, thought_blocks
from rounds_shared.retry import OutsideError, retry_after
from rounds_shared.settings import Settings

LONGEST_REPLY_SECONDS = 3600
REFUSAL = "The model declined to answer."
_OVERFLOW = re.compile(
    r"prompt is too long|context[_ ](length|size|window)|maximum context|request_too_large",
    re.IGNORECASE,
)


class Provider:
    def __init__(self, dialect: Dialect, settings: Settings) -> None:
        self._dialect, self._silence = dialect, settings.model_timeout
        self._url = URL(dialect.url)
        self._key = settings.provider_key()
        self._headers = {**dialect.headers, "Content-Type": "application/json"}
        timeout = aiohttp.ClientTimeout(
            total=LONGEST_REPLY_SECONDS, sock_connect=10, sock_read=self._silence
        )
        self._session = open_session(dialect.url, timeout)

    async def aclose(self) -> None:
        await self._session.close()

    async def reply(self, prompt: Prompt, on_text: OnText) -> AssistantEntry:
        wire = self._wire(prompt)
        body = wire.pieces(prompt.context.view)
        try:
            draft = await self._stream(Pieces(body), on_text)
        except aiohttp.SocketTimeoutError as error:
            message = f"timed out, silent for {self._silence:g} s (ROUNDS_MODEL_TIMEOUT)"
            raise OutsideError(message, passing=True) from error
        except aiohttp.ClientError as error:
            raise OutsideError(f"the connection failed: {error}", passing=True) from error
        except TimeoutError as error:
            raise OutsideError(f"still writing after {LONGEST_REPLY_SECONDS} s") from error
        return _entry(draft, wire.binding, sum(map(len, body)))

    async def summarise(self, transcript: str) -> AssistantEntry:
        async def ignore(_: str) -> None:
            pass

        context = Context(0, tokens_in(transcript))
        context.extend([UserEntry(content=transcript)])
        return await self.reply(Prompt(compaction.INSTRUCTIONS, (), context), ignore)

    def _wire(self, prompt: Prompt) -> Wire:
        context = prompt.context
        if not isinstance(context.wire, Wire) or context.wire.tools != prompt.tools:
            request = self._dialect.request(prompt.system, prompt.tools)
            # Whatever changes the text before a thinking block changes its binding.
            binding = hashlib.sha256(to_json([request, context.limit, context.epoch]))
            context.wire = Wire(self._dialect, request, binding.hexdigest()[:16], prompt.tools)
        return context.wire

    async def _stream(self, body: Pieces, on_text: OnText) -> Draft:
        draft, told = Draft(), 0
        post = self._session.post(
            self._url, data=body, headers=self._headers, allow_redirects=False
        )
        async with post as response:
            if response.status != 200:
                raise await self._refusal(response)
            async for frame in read_frames(response.content.iter_any()):
                if frame.data and frame.data != "[DONE]":
                    self._absorb(draft, frame.data)
                if len(draft.text) > told:
                    await on_text(joined(draft.text[told:]))
                    told = len(draft.text)
        if not draft.finished:
            raise OutsideError("the reply broke off, or was not an event stream", passing=True)
        return draft

    def _absorb(self, draft: Draft, data: str) -> None:
        try:
            event = json.loads(data)
            if event.get("error"):
                raise self._error("the reply ended in an error", data, passing=True)
            self._dialect.absorb(draft, event)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise OutsideError(f"the reply is malformed: {error!r}", passing=True) from error

    async def _refusal(self, response: aiohttp.ClientResponse) -> OutsideError:
        status, text = response.status, await response.text(errors="replace")
        passing = (status in (408, 409, 429) or status >= 500) and "insufficient_quota" not in text
        error = self._error(f"HTTP {status}", text, passing=passing)
        error.retry_after = retry_after(response.headers.get("Retry-After"))
        return error

    def _error(self, what: str, body: str, *, passing: bool) -> OutsideError:
        try:
            reason = joined([json.loads(body)["error"]["message"]])
        except (ValueError, LookupError, TypeError):
            reason = body
        if len(self._key) > 8:
            reason = reason.replace(self._key, "[key]")
        message = f"{what}: {reason[:500]}"
        if _OVERFLOW.search(body):
            return ContextOverflowError(message)
        return OutsideError(message, passing=passing)


def _entry(draft: Draft, binding: str, request_bytes: int) -> AssistantEntry:
    if draft.refused:
        draft = Draft(text=[REFUSAL], usage=draft.usage)
    blocks = thought_blocks(draft)
    entry = AssistantEntry(
        content=joined(draft.text),
        tool_calls=finished_calls(draft),
        tokens=sum(draft.usage.values()),
        cut=draft.cut,
        output_tokens=draft.output_tokens,
        thinking=Thinking(binding=binding, blocks=blocks) if blocks else None,
    )
    if entry.tokens:
        return entry
    # A server that reports no usage must not escape the budget.
    written = tokens_in(text_of(entry))
    estimate = {"tokens": request_bytes // BYTES_PER_TOKEN + written, "output_tokens": written}
    return entry.model_copy(update=estimate)

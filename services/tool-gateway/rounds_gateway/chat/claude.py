"""Answers an OpenAI request with Claude."""

import json
from collections.abc import AsyncGenerator, Iterator

from rounds_gateway.chat import claude_request, replies
from rounds_gateway.chat.replies import Keep, Reply
from rounds_gateway.chat.request import Chat, only_one_choice
from rounds_gateway.chat.thoughts import Thoughts
from rounds_gateway.chat.upstream import Upstream, broke_off
from rounds_gateway.errors import PassedOnError
from rounds_shared.models.wire import Draft, calls_as_given, joined, thought_blocks
from rounds_shared.tool_messages import Json
from rounds_shared.tool_messages.tools import REQUIRED


class Claude:
    def __init__(self, upstream: Upstream, thoughts: Thoughts, default_tokens: int) -> None:
        self._upstream, self._thoughts, self._default_tokens = upstream, thoughts, default_tokens

    async def answer(self, chat: Chat, model: str, keep: Keep) -> AsyncGenerator[bytes]:
        only_one_choice(chat, "Claude")
        body, told = claude_request.convert(chat, model, self._default_tokens), ""
        await self._thoughts.restore(body)
        reply, draft = Reply(chat.options.model), Draft()
        try:
            async for chunk in self._ask(body, reply, draft):
                yield chunk
        except PassedOnError as error:
            about_choice = error.status == 400 and "tool_choice" in str(error)
            if not (about_choice and chat.choice.mode == REQUIRED):
                raise
            body, told = claude_request.unforced(body, chat.choice)
            async for chunk in self._ask(body, reply, draft):
                yield chunk
        calls = calls_as_given(draft)
        if calls and (blocks := thought_blocks(draft)):
            await self._thoughts.keep(body, calls[0].id, blocks, told)
        await keep(message := replies.assistant(joined(draft.text), calls))
        used = replies.usage(sum(draft.usage.values()), draft.output_tokens)
        if chat.options.stream:
            yield reply.end(_reason(draft), used if chat.options.wants_usage else None)
        else:
            yield reply.whole(message, _reason(draft), used)

    async def _ask(self, body: Json, reply: Reply, draft: Draft) -> AsyncGenerator[bytes]:
        """Fills the draft. For a stream, yields all but the last chunks."""
        absorb = self._upstream.dialect.absorb
        async with self._upstream.post(body) as response:
            if not body.get("stream"):
                for event in _as_events(json.loads(await response.read())):
                    absorb(draft, event)
                return
            yield reply.start()
            async for event, _ in self._upstream.events(response):
                absorb(draft, event)
                if chunk := _translated(event, draft, reply):
                    yield chunk
        if not draft.finished:
            raise broke_off()


def _as_events(message: Json) -> Iterator[Json]:
    for index, block in enumerate(message["content"]):
        yield {"type": "content_block_start", "index": index, "content_block": block}
    yield {"type": "message_delta", "delta": message, "usage": message.get("usage")}


def _translated(event: Json, draft: Draft, reply: Reply) -> bytes | None:
    # Anthropic's index counts every block. Blocks come one at a time, so a call is the latest.
    place, call = len(draft.calls) - 1, draft.calls.get(event.get("index", -1))
    match event:
        case {"delta": {"text": text}} | {"content_block": {"text": text}} if text:
            return reply.delta({"content": joined([text])})
        case {"type": "content_block_start"} if call:
            function = {"name": call.name, "arguments": "".join(call.arguments)}
            return reply.call(place, {"id": call.id, "type": "function", "function": function})
        case {"delta": {"partial_json": piece}} if piece:
            return reply.call(place, {"function": {"arguments": joined([piece])}})
        case {"type": "content_block_stop"} if call and not any(call.arguments):
            return reply.call(place, {"function": {"arguments": "{}"}})
    return None


def _reason(draft: Draft) -> str:
    if draft.refused:
        return "content_filter"
    return "length" if draft.cut else "tool_calls" if draft.calls else "stop"

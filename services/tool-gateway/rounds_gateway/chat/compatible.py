"""Passes a request on to an OpenAI-compatible server, and its reply back."""

import json
from collections.abc import AsyncGenerator

from rounds_gateway.chat import replies
from rounds_gateway.chat.replies import Keep
from rounds_gateway.chat.request import Chat
from rounds_gateway.chat.upstream import Upstream, broke_off
from rounds_shared.models.wire import Draft, calls_as_given, joined
from rounds_shared.tool_messages import Json, to_openai
from rounds_shared.tool_messages.repairs import Ids


class Compatible:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream

    async def answer(self, chat: Chat, model: str, keep: Keep) -> AsyncGenerator[bytes]:
        async with self._upstream.post(_body(chat, model)) as response:
            if not chat.options.stream:
                whole = await response.read()
                message = json.loads(whole)["choices"][0]["message"]
                await keep(message | {"content": message.get("content") or ""})
                yield whole
                return
            draft, kept = Draft(), False
            async for event, data in self._upstream.events(response):
                self._upstream.dialect.absorb(draft, event)
                if draft.finished and not kept:
                    await keep(replies.assistant(joined(draft.text), calls_as_given(draft)))
                    kept = True
                yield b"data: %b\n\n" % data.replace("\n", " ").encode()
        if not draft.finished:
            raise broke_off()
        yield replies.DONE


def _body(chat: Chat, model: str) -> Json:
    ids = Ids()
    messages = [message for step in chat.steps for message in to_openai.messages(step, ids)]
    # OpenAI refuses these where they mean nothing, and clients send them anyway.
    idle = {"session_id"} | (set() if chat.options.stream else {"stream_options"})
    if not chat.tools:
        idle |= {"tools", "tool_choice", "parallel_tool_calls"}
    given = {key: value for key, value in chat.body.items() if key not in idle}
    return given | {"model": model, "messages": messages}

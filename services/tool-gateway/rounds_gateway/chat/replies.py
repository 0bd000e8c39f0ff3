"""A reply in OpenAI's shape, whole or as a stream. No I/O."""

import time
import uuid
from collections.abc import Awaitable, Callable, Sequence

from pydantic_core import to_json

from rounds_contracts.turns import ToolCall
from rounds_shared.tool_messages import Json, Role

Keep = Callable[[Json], Awaitable[None]]
"""Stores the assistant's message in the session. Called before the client learns of its end."""

DONE = b"data: [DONE]\n\n"
KEEP_ALIVE = b":\n\n"


def frame(event: Json) -> bytes:
    return b"data: " + to_json(event) + b"\n\n"


def assistant(text: str, calls: Sequence[ToolCall]) -> Json:
    if not calls:
        return {"role": Role.ASSISTANT, "content": text}
    made = [call.model_dump() for call in calls]
    return {"role": Role.ASSISTANT, "content": text or None, "tool_calls": made}


def usage(total: int, written: int) -> Json:
    return {"prompt_tokens": total - written, "completion_tokens": written, "total_tokens": total}


class Reply:
    def __init__(self, model: str) -> None:
        self._head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time())}
        self._head["model"] = model

    def whole(self, message: Json, reason: str, used: Json) -> bytes:
        choice = {"index": 0, "message": message, "finish_reason": reason, "logprobs": None}
        return to_json(
            self._head | {"object": "chat.completion", "choices": [choice], "usage": used}
        )

    def start(self) -> bytes:
        return self.delta({"role": Role.ASSISTANT, "content": ""})

    def delta(self, delta: Json, reason: str | None = None) -> bytes:
        return self._chunk({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})

    def call(self, index: int, piece: Json) -> bytes:
        """`index` counts the calls alone, from 0."""
        return self.delta({"tool_calls": [{"index": index, **piece}]})

    def end(self, reason: str, used: Json | None) -> bytes:
        counted = self._chunk({"choices": [], "usage": used}) if used else b""
        return self.delta({}, reason) + counted + DONE

    def _chunk(self, fields: Json) -> bytes:
        return frame({**self._head, "object": "chat.completion.chunk", **fields})

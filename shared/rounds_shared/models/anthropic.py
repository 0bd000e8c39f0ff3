"""Anthropic's Messages API."""

from collections.abc import Sequence

from rounds_shared.conversation.entries import AssistantEntry
from rounds_shared.models.base import ToolSpec
from rounds_shared.models.wire import Answered, Draft, DraftCall, Json, parsed_arguments
from rounds_shared.settings import Settings

API_VERSION = "2026-10-21"
CACHED = {"type": "ephemeral"}


class Anthropic:
    def __init__(self, settings: Settings) -> None:
        self._model = settings.model.partition(":")[2]
        self._output_tokens = settings.output_tokens
        self.url = f"{settings.model_url or 'https://api.anthropic.com'}/v1/messages"
        self.headers = {"x-api-key": settings.provider_key(), "anthropic-version": API_VERSION}

    def request(self, system: str, tools: Sequence[ToolSpec]) -> Json:
        request: Json = {
            "model": self._model,
            "max_tokens": self._output_tokens,
            "stream": True,
            "system": [{"type": "text", "text": system}],
            "messages": [],
        }
        if tools:
            request["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.parameters}
                for t in tools
            ]
            # The first mark outlives a compaction. The second follows the conversation's end
            # by itself, so no serialised message has to change. A summary is read only once.
            request["system"][0]["cache_control"] = CACHED
            request["cache_control"] = CACHED
        return request

    def exchange(self, reply: AssistantEntry, calls: list[Answered], binding: str) -> list[Json]:
        uses = [_tool_use(answered) for answered in calls]
        if reply.thinking and reply.thinking.binding == binding:
            use = iter(uses)
            blocks = [next(use) if b["type"] == "tool_use" else b for b in reply.thinking.blocks]
        else:
            blocks = [{"type": "text", "text": reply.content}, *uses]
        blocks = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
        messages = [{"role": "assistant", "content": blocks}] if blocks else []
        if calls:
            messages.append({"role": "user", "content": [_tool_result(c) for c in calls]})
        return messages

    def absorb(self, draft: Draft, event: Json) -> None:
        match event["type"]:
            case "message_start":
                _count(draft, event["message"].get("usage") or {})
            case "content_block_start":
                _start_block(draft, event["index"], event["content_block"])
            case "content_block_delta":
                _extend_block(draft, event["index"], event["delta"])
            case "message_delta":
                _count(draft, event.get("usage") or {})
                reason = event["delta"].get("stop_reason")
                draft.cut = reason in ("max_tokens", "model_context_window_exceeded")
                draft.refused = reason == "refusal"
            case "message_stop":
                draft.finished = True


_COUNTED = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)


def _count(draft: Draft, usage: Json) -> None:
    draft.usage.update({key: usage[key] for key in _COUNTED if usage.get(key)})


def _start_block(draft: Draft, index: int, block: Json) -> None:
    if block["type"] == "tool_use":
        draft.calls[index] = DraftCall(block["id"], block["name"])
        draft.blocks[index] = {"type": "tool_use"}
    elif block["type"] == "text":
        draft.text.append(block["text"])
        draft.blocks[index] = {"type": "text", "text": block["text"]}
    else:
        draft.blocks[index] = block


def _extend_block(draft: Draft, index: int, delta: Json) -> None:
    kind = delta["type"].removesuffix("_delta")
    if kind == "input_json":
        draft.calls[index].arguments.append(delta["partial_json"])
    elif kind in ("text", "thinking", "signature"):
        block = draft.blocks[index]
        block[kind] = block.get(kind, "") + delta[kind]
        if kind == "text":
            draft.text.append(delta["text"])


def _tool_use(answered: Answered) -> Json:
    arguments = parsed_arguments(answered.call.arguments)
    if arguments is None:
        arguments = {"_raw": answered.call.arguments}
    return {"type": "tool_use", "id": answered.id, "name": answered.call.name, "input": arguments}


def _tool_result(answered: Answered) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": answered.id}
    if answered.result.content.strip():
        block["content"] = answered.result.content
    if answered.result.is_error:
        block["is_error"] = True
    return block

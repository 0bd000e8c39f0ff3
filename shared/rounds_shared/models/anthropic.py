"""Anthropic's Messages API."""

import json
from collections.abc import Sequence

from rounds_contracts.turns import ToolSpec
from rounds_shared.conversation.entries import Thinking
from rounds_shared.models.wire import Draft, DraftCall
from rounds_shared.settings import Settings
from rounds_shared.tool_messages import Json, Role, Step, to_anthropic
from rounds_shared.tool_messages.repairs import Ids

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
            request["tools"] = [to_anthropic.tool(tool) for tool in tools]
            # The first mark outlives a compaction. The second follows the conversation's end
            # by itself, so no serialised message has to change. A summary is read only once.
            request["system"][0]["cache_control"] = CACHED
            request["cache_control"] = CACHED
        return request

    def messages(self, step: Step, ids: Ids, thinking: Thinking | None) -> list[Json]:
        messages = to_anthropic.messages(step, ids)
        if thinking:
            reply = messages[0] if messages else {"role": Role.ASSISTANT, "content": []}
            messages[:1] = [to_anthropic.with_thinking(reply, thinking.blocks)]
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
        # A stream starts with an empty input. A reply that is not streamed has all of it.
        whole = [json.dumps(block["input"], ensure_ascii=False)] if block.get("input") else []
        draft.calls[index] = DraftCall(block["id"], block["name"], whole)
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

"""OpenAI's Chat Completions API, which Ollama, vLLM and llama.cpp also speak."""

from collections.abc import Sequence

from rounds_contracts.turns import ToolSpec
from rounds_shared.conversation.entries import Thinking
from rounds_shared.models.wire import Draft, DraftCall
from rounds_shared.settings import Settings
from rounds_shared.tool_messages import Json, Step, to_openai
from rounds_shared.tool_messages.repairs import Ids


class OpenAI:
    """These servers cache a repeated prefix unasked, and disagree on how to limit the output."""

    def __init__(self, settings: Settings) -> None:
        self._model = settings.model.partition(":")[2]
        self.url = f"{settings.model_url or 'https://api.openai.com/v1'}/chat/completions"
        self.headers = {"Authorization": f"Bearer {settings.provider_key()}"}

    def request(self, system: str, tools: Sequence[ToolSpec]) -> Json:
        request: Json = {
            "model": self._model,
            "stream": True,
            "stream_options": {"include_usage": True},
            "messages": [{"role": "system", "content": system}],
        }
        if tools:
            request["tools"] = [to_openai.tool(tool) for tool in tools]
        return request

    def messages(self, step: Step, ids: Ids, thinking: Thinking | None) -> list[Json]:
        return to_openai.messages(step, ids)

    def absorb(self, draft: Draft, event: Json) -> None:
        if usage := event.get("usage"):
            draft.usage = {key: usage.get(key) or 0 for key in _COUNTED}
        for choice in event.get("choices") or []:
            if choice.get("index"):
                continue
            delta = choice.get("delta") or {}
            if text := delta.get("content") or delta.get("refusal"):
                draft.text.append(text)
            for piece in delta.get("tool_calls") or []:
                _absorb_call(draft, piece)
            if reason := choice.get("finish_reason"):
                draft.finished = True
                draft.cut = reason == "length"
                draft.refused = reason == "content_filter"


_COUNTED = ("prompt_tokens", "completion_tokens")


def _absorb_call(draft: Draft, piece: Json) -> None:
    index, function = piece.get("index") or 0, piece.get("function") or {}
    call = draft.calls.setdefault(index, DraftCall())
    if call.id and function.get("name") and piece.get("id") not in (None, "", call.id):
        # Some servers number every call 0: set the finished one aside.
        draft.calls[-len(draft.calls)] = draft.calls.pop(index)
        call = draft.calls[index] = DraftCall()
    call.id = call.id or piece.get("id") or ""
    call.name = call.name or function.get("name") or ""
    call.arguments.append(function.get("arguments") or "")

"""A scripted reply as each provider sends it, whole or streamed."""

import json

from tests.support.provider_rules import signature


def whole_openai(reply):
    calls = [
        {"id": c["id"], "type": "function", "function": {k: c[k] for k in ("name", "arguments")}}
        for c in reply.calls
    ]
    message = {"role": "assistant", "content": reply.text or None, "tool_calls": calls or None}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    used = {"prompt_tokens": reply.tokens, "completion_tokens": 0, "total_tokens": reply.tokens}
    return {"choices": [choice], "usage": used}


def whole_anthropic(reply, body):
    blocks = [{"type": "text", "text": reply.text}] if reply.text else []
    if reply.thinking:
        signed = signature(body, len(body["messages"]), reply.thinking)
        blocks.insert(0, {"type": "thinking", "thinking": reply.thinking, "signature": signed})
    for call in reply.calls:
        given = json.loads(call["arguments"] or "{}")
        blocks.append({"type": "tool_use", "id": call["id"], "name": call["name"], "input": given})
    reason = "max_tokens" if reply.out_of_room else "tool_use" if reply.calls else "end_turn"
    return {"content": blocks, "stop_reason": reason, "usage": {"input_tokens": reply.tokens}}


def _pieces(text):
    """Streams split text and JSON anywhere."""
    size = max(7, len(text) // 20)
    return [text[start : start + size] for start in range(0, len(text), size)]


def openai_events(reply):
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in _pieces(reply.text))]
    for index, call in enumerate(reply.calls):
        parts = [{"id": call["id"], "type": "function", "function": {"name": call["name"]}}]
        parts += [{"function": {"arguments": piece}} for piece in _pieces(call["arguments"])]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    head = {"object": "chat.completion.chunk", "id": "scripted", "created": 0, "model": "m"}
    yield from (head | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas)
    reason = "length" if reply.out_of_room else "tool_calls" if reply.calls else "stop"
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
    yield head | {"choices": [], "usage": whole_openai(reply)["usage"]}


def anthropic_events(reply, body):
    blocks = []
    if reply.thinking:
        signed = signature(body, len(body["messages"]), reply.thinking)
        deltas = [("thinking", "thinking", reply.thinking), ("signature", "signature", signed)]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if reply.text:
        deltas = [("text", "text", piece) for piece in _pieces(reply.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for call in reply.calls:
        deltas = [("input_json", "partial_json", piece) for piece in _pieces(call["arguments"])]
        start = {"type": "tool_use", "id": call["id"], "name": call["name"], "input": {}}
        blocks.append((start, deltas))
    yield {"type": "message_start", "message": {"usage": {"input_tokens": reply.tokens}}}
    for index, (start, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for kind, key, value in deltas:
            delta = {"type": f"{kind}_delta", key: value}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "max_tokens" if reply.out_of_room else "tool_use" if reply.calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 0}}
    yield {"type": "message_stop"}

"""What the providers refuse. Each check raises AssertionError with the reason."""

import hashlib
import json
import re

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def check_openai(body):
    assert body.get("tools") != [], "tools must not be empty"
    waiting = set()
    for message in body["messages"]:
        calls = message.get("tool_calls")
        assert message["role"] in ("system", "user", "assistant", "tool"), "a role is unknown"
        assert isinstance(message["content"], str | list) or calls, "a message needs content"
        if message["role"] == "tool":
            assert message["tool_call_id"] in waiting, "a result answers no open call"
            waiting.remove(message["tool_call_id"])
            continue
        assert not waiting, "a call has no result"
        assert calls != [], "tool_calls must not be empty"
        for call in calls or []:
            assert 0 < len(call["id"]) <= 40, "a call's id needs 1 to 40 characters"
            assert call["id"] not in waiting, "a call's id is used twice"
            assert NAME.fullmatch(call["function"]["name"]), "a tool's name is invalid"
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            waiting.add(call["id"])
    assert not waiting, "a call has no result"


def signature(body, upto, thought):
    """Covers a thought and all that came before it, so that an edited history is refused."""
    covered = [body.get("system"), body.get("tools"), body["messages"][:upto], thought]
    return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()


def check_anthropic(body):
    assert body["max_tokens"] > 0
    assert body["messages"][0]["role"] == body["messages"][-1]["role"] == "user"
    seen, waiting = set(), set()
    for index, message in enumerate(body["messages"]):
        content = message["content"]
        assert content, "a message needs content"
        assert message["role"] == "user" or not waiting, "a call has no result"
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            _check_block(block, seen, waiting)
            if block["type"] == "thinking":
                assert block["signature"] == signature(body, index, block["thinking"])
        assert message["role"] == "assistant" or not waiting, "a call has no result"
    assert body.get("tools") or not seen, "a history with calls needs tools"


def _check_block(block, seen, waiting):
    if block["type"] == "text":
        assert not waiting, "results must come first"
        assert block["text"].strip(), "a text block is blank"
    elif block["type"] == "tool_use":
        assert NAME.fullmatch(block["id"]), "a call's id is invalid"
        assert block["id"] not in seen, "a call's id is used twice"
        assert isinstance(block["input"], dict), "a call's input must be an object"
        seen.add(block["id"])
        waiting.add(block["id"])
    elif block["type"] == "tool_result":
        assert block["tool_use_id"] in waiting, "a result answers no open call"
        assert block.get("content") or not block.get("is_error"), "an error needs content"
        waiting.remove(block["tool_use_id"])
        for inner in block["content"] if isinstance(block.get("content"), list) else []:
            _check_block(inner, seen, set())

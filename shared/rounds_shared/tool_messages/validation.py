"""The rules about one message on its own."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from rounds_shared.tool_messages.rules import ROLES, Faults, Role, Rule
from rounds_shared.tool_messages.shapes import Call, Content, Json, Message

NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
NAME_RULE = "must be 1 to 64 letters, digits, _ or -"

_TEXT: dict[str, type] = {"text": str}
# The kinds of part that each role may send, and the type under the key named for the kind.
_PARTS: dict[str, dict[str, type]] = {
    Role.USER: {**_TEXT, "image_url": dict, "file": dict, "input_audio": dict},
    Role.ASSISTANT: {**_TEXT, "refusal": str},
}


def read_messages(given: Sequence[Any], faults: Faults) -> Iterator[Message]:
    """Feed it to `correlate`, whose faults then fall between these in the order met.

    A message is yielded before its content and calls are read, so use it only after the next.
    """
    for index, raw in enumerate(given):
        message = _outline(raw, index, faults)
        yield message
        if message.raw is None:
            continue
        if (calls := raw.get("tool_calls")) is not None:
            message.calls = _calls(calls, message.role, index, faults)
        content = raw.get("content")
        message.content = content if type(content) is str else _content(raw, index, faults)


def _outline(raw: Any, index: int, faults: Faults) -> Message:
    """All that `correlate` needs to know at once: the role, and which call a result answers."""
    if not isinstance(raw, dict):
        faults.at(index, "", Rule.INVALID_TYPE, "must be an object")
        return Message(Role.USER, "")
    role = raw.get("role")
    if role not in ROLES:
        faults.at(index, ".role", Rule.INVALID_VALUE, f"must be one of {', '.join(ROLES)}")
        return Message(Role.USER, "")
    answers = raw.get("tool_call_id") if role == Role.TOOL else None
    if role == Role.TOOL and not (answers and isinstance(answers, str)):
        faults.at(index, ".tool_call_id", Rule.MISSING_CALL_ID, "must be the id of a tool call")
        answers = None
    return Message(role, "", (), answers, False, raw)


def _content(raw: Json, index: int, faults: Faults) -> Content:
    role, content = raw["role"], raw.get("content")
    if content is None and role == Role.ASSISTANT:
        if isinstance(raw.get("refusal"), str):
            return str(raw["refusal"])
        if raw.get("tool_calls") is not None:
            return ""
    if not isinstance(content, list) or not content:
        faults.at(index, ".content", Rule.INVALID_CONTENT, "must be text or a list of parts")
        return ""
    for place, part in enumerate(content):
        if fault := _part_fault(part, _PARTS.get(role, _TEXT)):
            faults.at(index, f".content[{place}].{fault[0]}", Rule.INVALID_CONTENT, fault[1])
    return content


def _part_fault(part: Any, kinds: dict[str, type]) -> tuple[str, str] | None:
    kind = part.get("type") if isinstance(part, dict) else None
    if not isinstance(kind, str) or kind not in kinds:
        return "type", f"must be {' or '.join(kinds)}"
    if not isinstance(part.get(kind), kinds[kind]):
        return kind, f"must be {'a string' if kinds[kind] is str else 'an object'}"
    return None


def _calls(given: Any, role: str, index: int, faults: Faults) -> list[Call]:
    if role != Role.ASSISTANT:
        faults.at(index, ".tool_calls", Rule.INVALID_VALUE, "only an assistant makes calls")
        return []
    if not isinstance(given, list):
        faults.at(index, ".tool_calls", Rule.INVALID_TYPE, "must be a list")
        return []
    if not given:
        faults.at(index, ".tool_calls", Rule.EMPTY_ARRAY, "must be left out if there are none")
    calls: list[Call] = []
    used: set[str] = set()
    for place, raw in enumerate(given):
        call, broken = _call(raw if isinstance(raw, dict) else {}, used)
        calls.append(call)
        for field, rule, why in broken:
            faults.at(index, f".tool_calls[{place}].{field}", rule, why)
    return calls


def _call(raw: Json, used: set[str]) -> tuple[Call, list[tuple[str, Rule, str]]]:
    """A call whose id is unusable gets "", which no result can answer and none has to."""
    broken = []
    call_id, function = raw.get("id"), raw.get("function")
    if not call_id or not isinstance(call_id, str) or call_id in used:
        broken.append(("id", Rule.INVALID_CALL_ID, "must be a string that is unique in its turn"))
        call_id = ""
    used.add(call_id)
    if raw.get("type") not in (None, "function"):
        broken.append(("type", Rule.INVALID_VALUE, "must be function"))
    if not isinstance(function, dict):
        return Call(call_id, "", ""), [
            *broken,
            ("function", Rule.INVALID_TYPE, "must be an object"),
        ]
    name, arguments = function.get("name"), function.get("arguments")
    if not isinstance(arguments, str):
        broken.append(("function.arguments", Rule.INVALID_TYPE, "must be a string, holding JSON"))
    if not isinstance(name, str) or not NAME.fullmatch(name):
        broken.append(("function.name", Rule.INVALID_VALUE, NAME_RULE))
    return Call(call_id, str(name), str(arguments), raw), broken

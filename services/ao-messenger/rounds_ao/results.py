"""Picks the answer out of what a process computed."""

import json
import re
from typing import Any

from rounds_contracts.ao import Delivery

_COLOURS = re.compile(r"\x1b\[[0-9;]{0,30}m")
# AOS drops such a message, but says so in a reply or in its output, not as an error.
_DISTRUSTED = "Message is not trusted"


def read_result(result: dict[str, Any], sender: str) -> Delivery:
    """The reply to `sender`, or else the last message that the process sent, or else its output."""
    if error := _member(result, "Error"):
        return Delivery(status="failed", reason=_plain(error).strip())
    answer = _reply(_member(result, "Messages"), sender) or _output(_member(result, "Output"))
    if answer.startswith(_DISTRUSTED):
        reason = f"{answer.strip()} Its Authority tag does not name this network's unit."
        return Delivery(status="failed", reason=reason)
    return Delivery(status="done", answer=answer or None)


def _reply(messages: Any, sender: str) -> str:
    if not messages or not isinstance(messages, list):
        return ""
    reply = ([m for m in messages if _member(m, "Target") == sender] or messages)[-1]
    data = _member(reply, "Data")
    return _text(reply if data in (None, "") else data)


def _output(output: Any) -> str:
    data = _member(output, "Data") if isinstance(output, dict) else output
    if isinstance(data, dict) and {"output", "prompt"} <= data.keys():
        data = data["output"]  # Older AOS wraps what an Eval gave for its console.
    return "" if data is None or output == [] else _plain(data)


def _member(value: Any, name: str) -> Any:
    """HyperBEAM puts names in lower case."""
    return value.get(name, value.get(name.lower())) if isinstance(value, dict) else None


def _plain(value: Any) -> str:
    return _COLOURS.sub("", _text(value))


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    # Lua cuts strings by bytes, which can leave half a character.
    return text.encode(errors="replace").decode()

"""Formats steps for Anthropic's Messages API.

A thinking block is bound to all that precedes it, so a longer history must only ever add to the
output for a shorter one.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from rounds_contracts.errors import Fault
from rounds_contracts.turns import ToolSpec
from rounds_shared.tool_messages.repairs import Ids, parsed_arguments, wrapped_arguments
from rounds_shared.tool_messages.rules import INSTRUCTING, InvalidMessagesError, Role, Rule
from rounds_shared.tool_messages.shapes import Call, Content, Json, Message, Step

# Claude must be spoken to first and last, and recent models refuse to finish their own text.
GO_ON = "Go on."
_DATA_URL = re.compile(r"data:([\w.+/-]+)(?:;[\w.=-]+)*;base64,")
_COMBINATORS = ("anyOf", "oneOf", "allOf")


def conversation(steps: Sequence[Step]) -> tuple[list[Json], list[Json]]:
    """The `system` blocks, and `messages`, in which user and assistant take turns."""
    system: list[Json] = []
    turns: list[Json] = []
    ids = Ids()
    for step in steps:
        if not turns and step.message.role in INSTRUCTING:
            system += _blocks(step.message.content)
            continue
        for message in messages(step, ids):
            _append(turns, message)
    if not turns or turns[-1]["role"] == Role.ASSISTANT:
        turns.append(_go_on())
    return system, turns


def _append(turns: list[Json], message: Json) -> None:
    last = turns[-1]["role"] if turns else Role.ASSISTANT
    if message["role"] != last:
        turns.append(message)
    elif last == Role.USER:
        turns[-1]["content"] += message["content"]
    else:
        turns += [_go_on(), message]


def _go_on() -> Json:
    return {"role": Role.USER, "content": _blocks(GO_ON)}


def messages(step: Step, ids: Ids) -> list[Json]:
    """None for a step with only blank text, which Anthropic refuses."""
    message = step.message
    blocks = _blocks(message.content)
    if message.calls:
        uses = [_use(call, ids.take(call.id)) for call in message.calls]
        results = [_result(r, use["id"]) for r, use in zip(step.results, uses, strict=True)]
        made = {"role": Role.ASSISTANT, "content": blocks + uses}
        return [made, {"role": Role.USER, "content": results}]
    if message.role in INSTRUCTING:
        tagged = [{**block, "text": f"<system>\n{block['text']}\n</system>"} for block in blocks]
        return [{"role": Role.USER, "content": tagged}] if blocks else []
    return [{"role": message.role, "content": blocks}] if blocks else []


def with_thinking(message: Json, original: Sequence[Json]) -> Json:
    """A reply as Claude wrote it. In `original`, each call is only a placeholder."""
    uses = (block for block in message["content"] if block["type"] == "tool_use")
    blocks = [next(uses) if block["type"] == "tool_use" else block for block in original]
    kept = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    return {"role": Role.ASSISTANT, "content": kept}


def tool(spec: ToolSpec) -> Json:
    """Anthropic takes no combinator at the top of a schema, so the model reads it as text."""
    schema = {key: value for key, value in spec.parameters.items() if key not in _COMBINATORS}
    description = spec.description
    if rest := {key: spec.parameters[key] for key in _COMBINATORS if key in spec.parameters}:
        description += f"\nThe input must also satisfy this JSON Schema: {json.dumps(rest)}"
    described = {"description": description} if description else {}
    return {"name": spec.name, **described, "input_schema": {**schema, "type": "object"}}


def _use(call: Call, name: str) -> Json:
    arguments = parsed_arguments(call.arguments)
    given = wrapped_arguments(call.arguments) if arguments is None else arguments
    return {"type": "tool_use", "id": name, "name": call.name, "input": given}


def _result(result: Message, name: str) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": name}
    if blocks := _blocks(result.content):
        block["content"] = result.content if isinstance(result.content, str) else blocks
    if blocks and result.is_error:
        block["is_error"] = True
    return block


def _blocks(content: Content) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content and not content.isspace() else []
    return [block for part in content for block in _part(part)]


def _part(part: Json) -> list[Json]:
    match part:
        case {"type": "text", "text": text} | {"type": "refusal", "refusal": text}:
            return _blocks(text)
        case {"type": "image_url", "image_url": {"url": str(url)}}:
            return [{"type": "image", "source": _source(url) or {"type": "url", "url": url}}]
        case {"type": "file", "file": {"file_data": str(url)}} if source := _source(url):
            return [{"type": "document", "source": source}]
    why = f"Claude cannot take this {part['type']} part: send text, an image or a PDF's data URL"
    raise InvalidMessagesError([Fault(param="messages", code=Rule.INVALID_CONTENT, message=why)])


def _source(url: str) -> dict[str, Any] | None:
    data = _DATA_URL.match(url)
    return data and {"type": "base64", "media_type": data[1], "data": url[data.end() :]}

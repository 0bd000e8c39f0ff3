"""Formats steps for OpenAI's API, and for the servers that copy it."""

import json

from rounds_contracts.turns import ToolSpec
from rounds_shared.tool_messages.repairs import ID_CHARS, Ids, parsed_arguments, wrapped_arguments
from rounds_shared.tool_messages.rules import Role
from rounds_shared.tool_messages.shapes import Call, Json, Message, Step


def messages(step: Step, ids: Ids) -> list[Json]:
    """Fields that Rounds does not know are passed on, since a provider may need its own back."""
    message = _message(step.message)
    calls = step.message.calls
    if not calls:
        return [message]
    # Some servers read meaning into their own ids, so those are kept if they all fit.
    fit = all(len(call.id) <= ID_CHARS for call in calls)
    names = [call.id if fit else ids.take(call.id) for call in calls]
    message["content"] = message["content"] or None
    message["tool_calls"] = [_call(call, name) for call, name in zip(calls, names, strict=True)]
    results = zip(step.results, names, strict=True)
    return [message, *(_message(result) | {"tool_call_id": name} for result, name in results)]


def tool(spec: ToolSpec) -> Json:
    return {"type": "function", "function": spec.model_dump()}


def _message(message: Message) -> Json:
    given = {key: value for key, value in (message.raw or {}).items() if value is not None}
    role = Role.SYSTEM if message.role == Role.DEVELOPER else message.role
    return given | {"role": role, "content": message.content}


def _call(call: Call, name: str) -> Json:
    arguments = call.arguments
    if parsed_arguments(arguments) is None:
        arguments = json.dumps(wrapped_arguments(arguments), ensure_ascii=False)
    function = {"name": call.name, "arguments": arguments}
    return {**(call.raw or {}), "id": name, "type": "function", "function": function}

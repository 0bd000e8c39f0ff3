"""An OpenAI request as an Anthropic one. No I/O."""

from rounds_contracts.turns import ToolSpec
from rounds_gateway.chat.request import Chat
from rounds_shared.tool_messages import Json, to_anthropic
from rounds_shared.tool_messages.tools import AUTO, NONE, REQUIRED, Choice

JSON_ONLY = "Reply with one JSON object and nothing else."
_MODES = {AUTO: "auto", NONE: "none", REQUIRED: "any"}


def convert(chat: Chat, model: str, default_tokens: int) -> Json:
    """Leaves out `temperature`, `top_p` and the other settings that recent models refuse."""
    options = chat.options
    system, messages = to_anthropic.conversation(chat.steps)
    stops = [options.stop] if isinstance(options.stop, str) else options.stop or []
    optional: Json = {
        "system": system,
        "stream": options.stream,
        "stop_sequences": [stop for stop in stops if stop.strip()],
    }
    match options.response_format:
        case {"type": "json_schema", "json_schema": {"schema": schema}}:
            optional["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        case {"type": "json_object"}:
            system.append({"type": "text", "text": JSON_ONLY})
    return {
        "model": model,
        "max_tokens": options.max_completion_tokens or options.max_tokens or default_tokens,
        "messages": messages,
        **{key: value for key, value in optional.items() if value},
        **_tools(chat),
    }


def _tools(chat: Chat) -> Json:
    tools, choice = chat.tools, chat.choice
    if not tools:
        # Anthropic may refuse a history that has calls unless tools are declared.
        called = {call.name: None for step in chat.steps for call in step.message.calls}
        tools = [ToolSpec(name=name, description="", parameters={}) for name in called]
        choice = Choice(NONE)
    if not tools:
        return {}
    chosen: Json = {"type": _MODES[choice.mode]}
    if choice.name:
        chosen = {"type": "tool", "name": choice.name}
    if chat.options.parallel_tool_calls is False and choice.mode != NONE:
        chosen["disable_parallel_tool_use"] = True
    return {"tools": [to_anthropic.tool(tool) for tool in tools], "tool_choice": chosen}


def unforced(body: Json, choice: Choice) -> tuple[Json, str]:
    """For a model that refuses a forced tool: the body with a free choice, and what to tell it."""
    free = {key: value for key, value in body["tool_choice"].items() if key != "name"}
    wanted = f"the tool {choice.name}" if choice.name else "one of the tools"
    told = f"<system>\nAnswer by calling {wanted}.\n</system>"
    messages = [*body["messages"][:-1], instructed(body["messages"][-1], told)]
    return body | {"tool_choice": free | {"type": "auto"}, "messages": messages}, told


def instructed(message: Json, told: str) -> Json:
    if not told:
        return message
    return message | {"content": [*message["content"], {"type": "text", "text": told}]}

"""The rules about a request's `tools` and `tool_choice`."""

from dataclasses import dataclass
from typing import Any

from rounds_contracts.turns import ToolSpec
from rounds_shared.tool_messages.rules import Faults, Rule
from rounds_shared.tool_messages.validation import NAME, NAME_RULE

AUTO, NONE, REQUIRED = MODES = ("auto", "none", "required")


@dataclass(frozen=True)
class Choice:
    mode: str = AUTO
    name: str | None = None
    """The one tool that is required."""


def read_tools(given: Any, faults: Faults) -> list[ToolSpec]:
    if given is not None and not isinstance(given, list):
        faults.add("tools", Rule.INVALID_TYPE, "must be a list")
        return []
    tools: dict[str, ToolSpec] = {}
    for place, raw in enumerate(given or []):
        if fault := _tool_fault(raw, tools):
            faults.add(f"tools[{place}].{fault[0]}", Rule.INVALID_VALUE, fault[1])
            continue
        function = raw["function"]
        tools[function["name"]] = ToolSpec(
            name=function["name"],
            description=function.get("description") or "",
            parameters=function.get("parameters") or {"type": "object"},
        )
    return list(tools.values())


def _tool_fault(raw: Any, earlier: dict[str, ToolSpec]) -> tuple[str, str] | None:
    if not isinstance(raw, dict) or raw.get("type") != "function":
        return "type", "must be function"
    function = raw.get("function")
    if not isinstance(function, dict):
        return "function", "must be an object"
    name = function.get("name")
    if not isinstance(name, str) or not NAME.fullmatch(name):
        return "function.name", NAME_RULE
    if name in earlier:
        return "function.name", "is the name of an earlier tool"
    if not isinstance(function.get("description"), str | None):
        return "function.description", "must be a string"
    schema = function.get("parameters")
    if schema and not (isinstance(schema, dict) and schema.get("type", "object") == "object"):
        return "function.parameters", "must be the JSON Schema of an object"
    return None


def read_choice(given: Any, tools: list[ToolSpec], faults: Faults) -> Choice:
    match given:
        case None:
            return Choice()
        case str() if given in (MODES if tools else (AUTO, NONE)):
            return Choice(given)
        case {"type": "function", "function": {"name": name}} if any(t.name == name for t in tools):
            return Choice(REQUIRED, name)
    why = "must be auto or none, or else required or one function, from those in tools"
    faults.add("tool_choice", Rule.INVALID_VALUE, why)
    return Choice()

"""The model that needs no key: fixed rules, which call the same tools as any other model."""

import asyncio
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rounds_contracts.turns import Function, ToolCall
from rounds_shared.conversation.entries import AssistantEntry, Entry, ToolEntry
from rounds_shared.models.base import OnText, Prompt

Policy = Callable[[Prompt], AssistantEntry]
"""The next reply, from the prompt alone, so that any worker can resume the turn."""


class Extractive:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    async def reply(self, prompt: Prompt, on_text: OnText) -> AssistantEntry:
        reply = await asyncio.to_thread(self._policy, prompt)
        await on_text(reply.content)
        return reply

    async def summarise(self, transcript: str) -> AssistantEntry:
        requests = [line for line in transcript.splitlines() if line.startswith(("user: ", "- "))]
        return say("\n".join(f"- {line.partition(' ')[2][:200]}" for line in reversed(requests)))


def say(text: str) -> AssistantEntry:
    return AssistantEntry(content=text)


def call(tool: str, /, **arguments: Any) -> AssistantEntry:
    return call_each(tool, [arguments])


def call_each(tool: str, each: Iterable[dict[str, Any]]) -> AssistantEntry:
    calls = [
        ToolCall(
            id=f"{tool}_{index}",
            function=Function(name=tool, arguments=json.dumps(arguments, ensure_ascii=False)),
        )
        for index, arguments in enumerate(each)
    ]
    return AssistantEntry(content="", tool_calls=calls)


def results(turn: Sequence[Entry], tool: str) -> list[ToolEntry]:
    """The results so far of the calls that `call` made to this tool."""
    return [
        entry
        for entry in turn
        if isinstance(entry, ToolEntry) and entry.tool_call_id.rpartition("_")[0] == tool
    ]

"""Keeps Claude's thinking between requests, since OpenAI's wire has no place for it."""

import hashlib

from pydantic_core import to_json
from redis.asyncio import Redis

from rounds_contracts.base import Frozen
from rounds_gateway.chat.claude_request import instructed
from rounds_shared.database import promptly
from rounds_shared.tool_messages import Json, to_anthropic


class _Thought(Frozen):
    binding: str
    """The hash of all that preceded the reply. Anthropic refuses thinking after anything else."""
    blocks: list[Json]
    told: str
    """An instruction that Rounds added just before the reply."""


class Thoughts:
    """A reply's blocks are found again by the id of its first call."""

    def __init__(self, redis: Redis, prefix: str, seconds: int) -> None:
        self._redis, self._prefix, self._seconds = redis, prefix, seconds

    async def keep(self, body: Json, call_id: str, blocks: list[Json], told: str) -> None:
        binding = _start(body)
        for message in body["messages"]:
            binding.update(to_json(message))
        thought = _Thought(binding=binding.hexdigest(), blocks=blocks, told=told)
        async with promptly():
            await self._redis.set(self._key(call_id), thought.model_dump_json(), ex=self._seconds)

    async def restore(self, body: Json) -> None:
        """Put them back wherever the client has changed nothing, up to and in the reply."""
        messages = body["messages"]
        calls = {i: call for i, m in enumerate(messages) if (call := _first_call(m))}
        if not calls:
            return
        async with promptly():
            stored = await self._redis.mget(list(map(self._key, calls.values())))
        binding, hashed = _start(body), 0
        for index, found in zip(calls, stored, strict=True):
            if not found:
                continue
            thought = _Thought.model_validate_json(found)
            for message in messages[hashed : index - 1]:
                binding.update(to_json(message))
            hashed, before = index - 1, instructed(messages[index - 1], thought.told)
            candidate = binding.copy()
            candidate.update(to_json(before))
            unchanged = _gist(messages[index]["content"]) == _gist(thought.blocks)
            if unchanged and candidate.hexdigest() == thought.binding:
                restored = to_anthropic.with_thinking(messages[index], thought.blocks)
                messages[index - 1 : index + 1] = [before, restored]

    def _key(self, call_id: str) -> str:
        return f"{self._prefix}:thought:{call_id}"


def _start(body: Json) -> "hashlib._Hash":
    return hashlib.sha256(to_json([body["model"], body.get("system"), body.get("tools")]))


def _first_call(message: Json) -> str | None:
    # Calls come last in a message, so most are ruled out by one look.
    if message["content"][-1]["type"] != "tool_use":
        return None
    return str(next(block["id"] for block in message["content"] if block["type"] == "tool_use"))


def _gist(blocks: list[Json]) -> tuple[str, int]:
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    return text.strip(), sum(block["type"] == "tool_use" for block in blocks)

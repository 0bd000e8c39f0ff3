"""A scripted model server, on both providers' wires, with a script for each agent."""

import asyncio
import itertools
import json
import re
from collections import defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.provider_rules import check_anthropic, check_openai, signature

_numbers = itertools.count()


class Gate:
    """Holds a reply back until the test opens it."""

    def __init__(self):
        self.reached, self.opened, self.dropped = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def open(self):
        self.opened.set()

    async def hold(self):
        self.reached.set()
        try:
            await self.opened.wait()
        except asyncio.CancelledError:
            self.dropped.set()
            raise


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    gate: Gate | None = None
    tokens: int = 10
    thinking: str | None = None
    out_of_room: bool = False
    status: int = 200
    retry_after: float | None = None
    broken: bool = False


def say(text, **options):
    return Reply(text=text, **options)


def tool(name, /, **arguments):
    return {"id": f"call_{next(_numbers)}", "name": name, "arguments": json.dumps(arguments)}


def use(*calls, **options):
    return Reply(calls=list(calls), **options)


def delegate(agent, message="Look into it", **more):
    return tool("message_to_research_agent", agent_id=agent, message=message, **more)


def echo(body):
    """Answers with the last thing that the model was told."""
    content = body["messages"][-1]["content"]
    return say(content if isinstance(content, str) else content[-1].get("content", ""))


class ScriptedModel:
    url = None

    def __init__(self):
        self.requests = defaultdict(list)
        self.refusals = []
        self.otherwise = defaultdict(lambda: echo)
        self._scripts = defaultdict(deque)

    def script(self, agent, *replies):
        """Each is a Reply, or makes one from the request. Summaries go to the agent "summary"."""
        self._scripts[agent].extend(replies)

    def last_seen(self, agent):
        return json.dumps(self.requests[agent][-1]["messages"], ensure_ascii=False)

    async def handle(self, request):
        body, anthropic = await request.json(), request.path == "/v1/messages"
        try:
            assert request.headers.get("x-api-key" if anthropic else "Authorization"), "no key"
            (check_anthropic if anthropic else check_openai)(body)
        except (AssertionError, LookupError, ValueError) as error:
            self.refusals.append(repr(error))
            return web.json_response({"error": {"message": repr(error)}}, status=400)
        agent = _agent(body)
        self.requests[agent].append(body)
        reply = self._scripts[agent].popleft() if self._scripts[agent] else self.otherwise[agent]
        reply = reply(body) if callable(reply) else reply
        if reply.gate:
            await reply.gate.hold()
        if reply.status != 200:
            headers = {"Retry-After": str(reply.retry_after)} if reply.retry_after else None
            error = {"error": {"message": reply.text}}
            return web.json_response(error, status=reply.status, headers=headers)
        events = list(_anthropic(reply, body) if anthropic else _openai(reply))
        sent = events[: len(events) // 2] if reply.broken else events
        text = "".join(f"data: {json.dumps(event)}\n\n" for event in sent)
        return web.Response(text=text, content_type="text/event-stream")


def _agent(body):
    system = body["system"][0]["text"] if "system" in body else body["messages"][0]["content"]
    named = re.search(r'\{"id": "([^"]+)"', system)
    return named[1] if named else "interaction" if body.get("tools") else "summary"


def _pieces(text):
    """Streams split text and JSON anywhere."""
    size = max(7, len(text) // 20)
    return [text[start : start + size] for start in range(0, len(text), size)]


def _openai(reply):
    deltas = [{"content": piece} for piece in _pieces(reply.text)]
    for index, call in enumerate(reply.calls):
        parts = [{"id": call["id"], "function": {"name": call["name"]}}]
        parts += [{"function": {"arguments": piece}} for piece in _pieces(call["arguments"])]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    yield from ({"choices": [{"delta": delta}]} for delta in deltas)
    reason = "length" if reply.out_of_room else "tool_calls" if reply.calls else "stop"
    yield {"choices": [{"delta": {}, "finish_reason": reason}]}
    yield {"choices": [], "usage": {"prompt_tokens": reply.tokens, "completion_tokens": 0}}


def _anthropic(reply, body):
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

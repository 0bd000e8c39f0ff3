"""A scripted model server, on both providers' wires, with a script for each agent."""

import asyncio
import itertools
import json
import re
from collections import defaultdict, deque
from dataclasses import dataclass, field

from aiohttp import web

from tests.support import model_wires as wires
from tests.support.provider_rules import check_anthropic, check_openai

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
    while not isinstance(content, str):
        content = content[-1].get("content") or content[-1].get("text", "")
    return say(content)


class ScriptedModel:
    url = None

    def __init__(self):
        self.requests = defaultdict(list)
        self.refusals = []
        self.otherwise = defaultdict(lambda: echo)
        self._scripts = defaultdict(deque)

    def script(self, agent, *replies):
        """Each is a Reply, or makes one from the request. Besides agents: "summary", "client"."""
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
        if not body.get("stream"):
            whole = wires.whole_anthropic(reply, body) if anthropic else wires.whole_openai(reply)
            return web.json_response(whole)
        events = list(
            wires.anthropic_events(reply, body) if anthropic else wires.openai_events(reply)
        )
        sent = events[: len(events) // 2] if reply.broken else events
        text = "".join(f"data: {json.dumps(event)}\n\n" for event in sent)
        return web.Response(text=text, content_type="text/event-stream")


def _agent(body):
    system = str(body["system"][0]["text"] if "system" in body else body["messages"][0]["content"])
    if named := re.search(r'\{"id": "([^"]+)"', system):
        return named[1]
    if system.startswith("You are the interaction agent"):
        return "interaction"
    return "summary" if system.startswith("Summarise this transcript") else "client"

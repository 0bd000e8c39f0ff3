"""A workspace, as an HTTP client sees it."""

import asyncio
import json
from collections import Counter
from contextlib import asynccontextmanager

ASYNC = {"Prefer": "respond-async"}


async def eventually(check, seconds=30):
    """The first true value of an async function."""
    async with asyncio.timeout(seconds):
        while not (value := await check()):
            await asyncio.sleep(0.03)
    return value


def _under(agent):
    return f"/agents/{agent}" if agent and agent != "interaction" else ""


class Api:
    def __init__(self, session, url, workspace="default"):
        self.session, self.url = session, url
        self.base = f"{url}/agents/interaction/{workspace}"

    def workspace(self, name):
        return Api(self.session, self.url, name)

    async def request(self, method, path, expect=200, **options):
        async with self.session.request(method, self.base + path, **options) as response:
            text = await response.text()
        assert response.status == expect, text
        return json.loads(text) if response.content_type == "application/json" else text

    async def get(self, path, expect=200, **params):
        return await self.request("GET", path, expect, params=params)

    async def post(self, path, expect=200, **body):
        return await self.request("POST", path, expect, json=body)

    async def ask(self, message, agent=None, expect=200, **body):
        return await self.post(f"{_under(agent)}/message", expect, message=message, **body)

    async def begin(self, message, agent=None, **body):
        """The id of a turn that is not waited for."""
        path, body = f"{_under(agent)}/message", {"message": message, **body}
        return (await self.request("POST", path, 202, json=body, headers=ASYNC))["id"]

    async def finish(self, turn, agent=None):
        return await self.get(f"{_under(agent)}/turns/{turn}", wait=60)

    async def create(self, *names):
        for name in names:
            await self.post("/agents", 201, name=name, description=f"About {name}")

    async def agents(self):
        return {agent["id"]: agent for agent in (await self.get("/agents"))["agents"]}

    async def upload(self, content, filename="", expect=200):
        data = content.encode() if isinstance(content, str) else content
        return await self.request(
            "POST", "/library", expect, data=data, params={"filename": filename}
        )

    async def history(self, agent=None):
        messages = []
        while True:
            page = await self.get(f"{_under(agent)}/messages", after=len(messages))
            messages += page["messages"]
            if len(messages) == page["total"]:
                return messages

    async def said(self, role, agent=None):
        return [m["content"] for m in await self.history(agent) if m["role"] == role]

    async def relays(self):
        return [text for text in await self.said("user") if text.startswith("Agent ")]

    async def assert_sound(self):
        """Every agent still answers, and every call that it made has exactly one result."""
        for agent in [None, *await self.agents()]:
            assert (await self.ask("Still there?", agent))["status"] == "done"
            open_calls = Counter()
            for message in await self.history(agent):
                if message["role"] == "tool":
                    open_calls[message["tool_call_id"]] -= 1
                else:
                    assert not any(open_calls.values()), message
                    open_calls = Counter(call["id"] for call in message.get("tool_calls", []))

    @asynccontextmanager
    async def events(self, after=None):
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        async with self.session.get(f"{self.base}/events", headers=headers) as response:
            assert (response.status, response.content_type) == (200, "text/event-stream")
            yield Events(response.content)


class Events:
    def __init__(self, content):
        self._content, self.last_id = content, None

    async def frame(self):
        async with asyncio.timeout(30):
            lines = (await self._content.readuntil(b"\n\n")).decode().strip().split("\n")
        assert lines != [""], "the event stream has ended"
        fields = dict(line.split(": ", 1) for line in lines if ": " in line)
        self.last_id = int(fields["id"]) if "id" in fields else self.last_id
        return {**json.loads(fields.get("data", "{}")), "event": fields.get("event")}

    async def drain(self):
        await self._content.read()

    async def until(self, kind, keep=("message", "question", "relay", "turn", "reset")):
        """The events of the kinds to keep, through the first of this kind."""
        heard = []
        while not heard or heard[-1]["event"] != kind:
            if (event := await self.frame())["event"] in (kind, *keep):
                heard.append(event)
        return heard

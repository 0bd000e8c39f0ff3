"""The users: they send, repeat what got no answer, listen, and note all that they are told."""

import asyncio
import json
import random
import time
from collections import defaultdict
from contextlib import suppress

import aiohttp

from tests.chaos import plan
from tests.support.api import ASYNC

# Above the gateway's own patience, so that its refusals are seen too.
REQUEST_TIMEOUT = aiohttp.ClientTimeout(total=25)
# The gateway writes every 5 s, so a stream that is silent for longer is a paused gateway's.
STREAM_TIMEOUT = aiohttp.ClientTimeout(sock_read=8)
REPEATED = 0.15


class Clients:
    def __init__(self, session, cluster, seed):
        self._session, self._cluster, self._chance = session, cluster, random.Random(seed)
        self._senders, self._answering = defaultdict(asyncio.Lock), set()
        self.messages, self.errors, self.streams = [], [], defaultdict(list)
        self.connections = 0

    async def request(self, method, workspace, path, **options):
        """The status and body, from any gateway, as soon as one gives more than "try again"."""
        while True:
            with suppress(aiohttp.ClientError, TimeoutError):
                url = await self._url(workspace, path)
                sent = self._session.request(method, url, timeout=REQUEST_TIMEOUT, **options)
                async with sent as reply:
                    is_json = reply.content_type == "application/json"
                    body = await reply.json() if is_json else {"text": await reply.text()}
                if reply.status >= 400 and reply.status != 502:
                    self.errors.append({"path": path, "status": reply.status, "body": body})
                # The checker reports a 500. The run goes on, to show whatever else is wrong.
                if reply.status not in (500, 503):
                    return reply.status, body
            await asyncio.sleep(0.2)

    async def do(self, job):
        await asyncio.sleep(job.at)
        path = "/message" if job.delegated else f"/agents/{job.agent}/trigger"
        await self._send(
            {"id": job.id, "message": job.text},
            path,
            workspace=job.workspace,
            sender=f"{job.workspace}/{job.sender}",
            to="interaction" if job.delegated else job.agent,
            agent=job.agent,
            steps=job.steps,
        )

    async def answer(self, workspace, question, agent):
        """A third are left open, a third answered at the agent, and a third at its workspace."""
        number = int(agent[1:])
        if (workspace, question) in self._answering or number % 3 == 0:
            return
        self._answering.add((workspace, question))
        job, steps = f"{workspace}-{number}a", ["write"]
        await self._send(
            {"id": job, "message": plan.order(job, agent, steps), "reply_to": question},
            "/message" if number % 3 == 1 else f"/agents/{agent}/message",
            workspace=workspace,
            sender=job,
            to=agent,
            agent=agent,
            steps=steps,
        )

    async def _send(self, body, path, **facts):
        message = {**body, **facts, "path": path, "replies": []}
        message["attended"] = path.endswith("/message") and not plan.is_unattended(
            facts["workspace"]
        )
        # A sender's next message waits for this one to be accepted, but not answered.
        async with self._senders[facts["sender"]]:
            self.messages.append(message)
            await self._note(message, "POST", path, json=body, headers=ASYNC)
        if message["attended"]:
            if self._chance.random() < REPEATED:
                await self._note(message, "POST", path, json=body)
            while message["replies"][-1]["body"].get("status") == "working":
                await self.look_up(message, wait=10)

    async def look_up(self, message, wait=0):
        path = f"{message['path'].rpartition('/')[0]}/turns/{message['id']}"
        await self._note(message, "GET", path, params={"wait": wait})

    async def _note(self, message, method, path, **options):
        status, body = await self.request(method, message["workspace"], path, **options)
        message["replies"].append({"at": time.time(), "status": status, "body": body})

    async def listen(self, workspace, on_event):
        """Until cancelled. Whenever the stream breaks, it is resumed from its last id."""
        cursor = "0"
        while True:
            with suppress(aiohttp.ClientError, TimeoutError):
                url, headers = await self._url(workspace, "/events"), {"Last-Event-ID": cursor}
                async with self._session.get(url, headers=headers, timeout=STREAM_TIMEOUT) as reply:
                    self.connections += reply.ok
                    while (frame := await reply.content.readuntil(b"\n\n")).endswith(b"\n\n"):
                        lines = frame.decode().strip().split("\n")
                        fields = dict(line.split(": ", 1) for line in lines)
                        cursor = fields.get("id", cursor)
                        if "id" in fields and "data" in fields:
                            event = json.loads(fields["data"]) | {"kind": fields["event"]}
                            self.streams[workspace].append(event | {"id": int(cursor)})
                            on_event(workspace, event)
            await asyncio.sleep(0.2)

    async def _url(self, workspace, path):
        while not (urls := self._cluster.gateways()):
            await asyncio.sleep(0.1)
        return f"{self._chance.choice(urls)}/agents/interaction/{workspace}{path}"

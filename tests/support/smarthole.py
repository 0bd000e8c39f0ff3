"""A SmartHole that enforces its protocol."""

import asyncio
import re
import time

from aiohttp import web


class SmartHole:
    url = None

    def __init__(self):
        self.sockets, self.refuse, self.faults = [], 0, []
        self.responses, self._delivered, self._shown = asyncio.Queue(), set(), []

    async def send(self, message_id, text):
        self._delivered.add(message_id)
        await self.sockets[-1].send_json(
            {"type": "message", "payload": {"id": message_id, "text": text}}
        )

    async def next(self):
        async with asyncio.timeout(30):
            response = await self.responses.get()
        return response["messageId"], response["type"], response["payload"]

    async def connected(self):
        return len(self.sockets) == 1

    async def handle(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        assert (await socket.receive_json())["payload"]["name"] == "rounds"
        accepted = not self.sockets and self.refuse == 0
        self.refuse = max(0, self.refuse - 1)
        verdict = {"success": True} if accepted else {"success": False, "code": "DUPLICATE_NAME"}
        self.faults += ["a second connection"] * len(self.sockets)
        await socket.send_json({"type": "registration_response", "payload": verdict})
        if accepted:
            self.sockets.append(socket)
            try:
                await socket.send_str("not JSON")
                async for frame in socket:
                    self._take(frame.json()["payload"])
            finally:
                self.sockets.remove(socket)
        return socket

    def _take(self, response):
        payload = response["payload"]
        if response["messageId"] not in self._delivered or None in payload.values():
            self.faults.append(response)
        if response["type"] == "notification":
            now = time.monotonic()
            if any(title == payload["title"] and now - at < 5 for title, at in self._shown):
                self.faults.append("merged titles")
            self._shown.append((payload["title"], now))
            payload["body"] = re.sub("<[^>]*>", "", payload["body"])
        self.responses.put_nowait(response)

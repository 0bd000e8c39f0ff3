"""A NATS node whose machine loses power closes no connection."""

import asyncio
from contextlib import aclosing, suppress
from urllib.parse import urlsplit

import uvloop

from rounds_shared import broker
from rounds_shared.tasks import Tasks
from tests.support.api import eventually


class Relay:
    """Passes connections on to NATS. Once it falls silent, only new ones get through."""

    def __init__(self, url):
        self._target, self._pumps, self._writers = urlsplit(url), [], []

    async def start(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        login, at, _ = self._target.netloc.rpartition("@")
        return f"nats://{login}{at}127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def fall_silent(self):
        for pump in self._pumps:
            pump.cancel()

    async def aclose(self):
        self.fall_silent()
        for closable in (self._server, *self._writers):
            closable.close()

    async def _accept(self, reader, writer):
        replies, server = await asyncio.open_connection(self._target.hostname, self._target.port)
        self._writers += [writer, server]
        self._pumps += map(asyncio.create_task, (_pump(reader, server), _pump(replies, writer)))


async def _pump(reader, writer):
    with suppress(OSError):
        while chunk := await reader.read(2**16):
            writer.write(chunk)


def test_a_silent_node_is_left_however_much_is_unsent(servers, monkeypatch):
    monkeypatch.setattr(broker, "PING_SECONDS", 0.3)
    # The services' own loop, which closes a connection differently from asyncio's.
    uvloop.run(outlive_silence(servers["nats_url"]))


async def outlive_silence(url):
    heard = []

    async def hear(message):
        heard.append(message.data)

    async def hears_itself():
        await link.client.publish("echo", b"")
        return heard

    async with aclosing(Relay(url)) as relay, aclosing(Tasks()) as chores:
        link = broker.Broker(await relay.start(), "test", {})
        link.subscribe("echo", "", hear)
        await link.open()
        relay.fall_silent()
        # More than the system's buffers take, as from a busy replica.
        for _ in range(64):
            chores.spawn(link.client.publish("unheard", bytes(2**19)))
        try:
            await eventually(hears_itself)
        finally:
            await link.close()

"""Signs of life during a slow request, so that its asker soon learns when it has been lost.

NATS tells an asker nothing if the replica that took its request dies or hangs, or if NATS itself
restarts. Without these, the asker would wait for as long as the slowest answer may take.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from rounds_shared.broker import Broker

HEADER = "rounds-heartbeat"
BEAT_SECONDS = 1
INBOX = re.compile(r"_INBOX\.[A-Za-z0-9]+")


@asynccontextmanager
async def expected(client: Client, silence: float) -> AsyncIterator[str]:
    """Gives the header's value. Raises `TimeoutError` after `silence` seconds without a beat."""
    inbox, clock = client.new_inbox(), asyncio.get_running_loop().time
    async with asyncio.timeout(silence) as patience:

        async def heard(_: Msg) -> None:
            if not patience.expired():
                patience.reschedule(clock() + silence)

        subscription = await client.subscribe(inbox, cb=heard)
        try:
            yield inbox
        finally:
            with suppress(nats.errors.Error):
                await subscription.unsubscribe()


def keep_up(broker: Broker, request: Msg) -> None:
    """Beats until the calling task ends, if the request asks for that."""
    inbox = request.headers and request.headers.get(HEADER)
    if not (inbox and INBOX.fullmatch(inbox) and (handler := asyncio.current_task())):
        return

    async def beat() -> None:
        while True:
            await asyncio.sleep(BEAT_SECONDS)
            with suppress(nats.errors.Error):
                await broker.client.publish(inbox)

    beating = asyncio.create_task(beat())
    handler.add_done_callback(lambda _: beating.cancel())

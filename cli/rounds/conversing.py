"""An exchange for async code, with the contracts' own classes."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from rounds.asking import FEED_SECONDS as FEED_SECONDS
from rounds.asking import Exchange
from rounds.asking import succeeded as succeeded
from rounds.client import Client, in_thread
from rounds_contracts.events import Event
from rounds_contracts.turns import Turn


async def converse(
    client: Client,
    question: str,
    reply_to: str | None,
    on_event: Callable[[Event], None],
    on_turn: Callable[[Turn], None],
) -> bool:
    """Whether the turn and its late delegates succeeded. Cancelling this cancels them."""
    loop = asyncio.get_running_loop()

    async def show(turn: object) -> None:
        on_turn(Turn.model_validate(turn))

    def heard(fields: object) -> None:
        # A later release may send kinds of event that this one does not know.
        with suppress(ValueError):
            loop.call_soon_threadsafe(on_event, Event.model_validate(fields))

    # The exchange has threads of its own, but the caller's functions belong on its loop.
    exchange = Exchange(
        client.line, heard, lambda turn: asyncio.run_coroutine_threadsafe(show(turn), loop).result()
    )
    try:
        return await in_thread(lambda _: exchange.run(question, reply_to))
    except asyncio.CancelledError:
        await asyncio.to_thread(exchange.cancel)
        raise

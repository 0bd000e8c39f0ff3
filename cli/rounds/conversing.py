"""An exchange for async code, with the contracts' own classes."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from rounds.asking import Exchange
from rounds.asking import succeeded as succeeded
from rounds.client import Client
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

    def heard(fields: object) -> None:
        # A later release may send kinds of event that this one does not know.
        with suppress(ValueError):
            on_event(Event.model_validate(fields))

    exchange = Exchange(client.line, heard, lambda turn: on_turn(Turn.model_validate(turn)))
    try:
        return await asyncio.to_thread(exchange.run, question, reply_to)
    except asyncio.CancelledError:
        await asyncio.to_thread(exchange.cancel)
        raise

"""One message and its outcome, with progress on the way."""

import asyncio
import uuid
from collections.abc import Callable
from contextlib import aclosing, suppress

from rounds import screen
from rounds.client import Client
from rounds_contracts.base import COORDINATOR
from rounds_contracts.errors import RoundsError
from rounds_contracts.events import Event
from rounds_contracts.turns import Turn
from rounds_shared.signals import pause
from rounds_shared.tasks import Tasks

# Progress is shown if the feed is there, but the answer never waits long for it.
FEED_SECONDS = 2


async def converse(
    client: Client,
    question: str,
    reply_to: str | None,
    on_event: Callable[[Event], None],
    on_turn: Callable[[Turn], None],
) -> bool:
    """Whether the turn and its late delegates succeeded. Cancelling this cancels them."""
    turn_id = uuid.uuid4().hex
    listening, ended = asyncio.Event(), asyncio.Event()

    async def follow() -> None:
        async for event in client.events(listening.set):
            if event.turn == turn_id:
                on_event(event)
                if event.kind == "turn":
                    ended.set()

    async with aclosing(Tasks()) as tasks:
        tasks.spawn(follow())
        await pause(listening, FEED_SECONDS)
        try:
            await client.send(turn_id, question, reply_to)
            turns = [await client.finished(COORDINATOR, turn_id)]
            await pause(ended, FEED_SECONDS)
            on_turn(turns[0])
            for late in turns[0].pending:
                screen.note(f"Waiting for {late.agent}…")
                turns.append(await client.finished(late.agent, late.turn))
                on_turn(turns[-1])
        except asyncio.CancelledError:
            with suppress(RoundsError):
                await client.cancel(turn_id)
                screen.note("Cancelled.")
            raise
    return all(map(succeeded, turns))


def succeeded(turn: Turn) -> bool:
    return turn.status not in ("failed", "cancelled")

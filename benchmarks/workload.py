"""The turn that every side runs. Each conversation has two agents with a history of their own."""

import asyncio
from collections.abc import Awaitable, Callable

COORDINATOR, AGENT = "interaction", "dmd_research"
QUESTION = "What is new in Duchenne muscular dystrophy treatment?"
TEXT = "Exon skipping restores some dystrophin, but the clinical benefit is still unclear. " * 5
# For each agent: a request, a tool call, its result and the answer.
MESSAGES_PER_TURN = 4


def prior_messages(count: int) -> list[dict[str, str]]:
    return [{"role": ("user", "assistant")[index % 2], "content": TEXT} for index in range(count)]


async def converse(
    turn: Callable[[str], Awaitable[object]], conversations: list[str], turns: int, at_once: int
) -> None:
    """That many turns in each conversation: all of them side by side, or one turn at a time."""

    async def in_order(names: list[str]) -> None:
        for name in names * turns:
            await turn(name)

    groups = [[name] for name in conversations] if at_once else [conversations]
    await asyncio.gather(*map(in_order, groups))

"""Runs a command's work against the gateway."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import TypeVar

from rounds.client import Client
from rounds.stack import background
from rounds_contracts.agents import InWorkspace
from rounds_shared.settings import Settings

T = TypeVar("T")


def with_client(settings: Settings, workspace: str, work: Callable[[Client], Awaitable[T]]) -> T:
    """Starts Rounds if it is not running, but not for a workspace whose name is invalid."""
    InWorkspace(workspace=workspace)
    url = background.gateway(settings)

    async def run() -> T:
        async with aclosing(Client(url, workspace)) as client:
            return await work(client)

    return asyncio.run(run())

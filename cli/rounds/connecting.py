"""Runs a command's work against the gateway."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import TypeVar

from rounds.client import Client
from rounds.stack import background
from rounds_contracts.agents import InWorkspace
from rounds_shared.keys import EVERY
from rounds_shared.settings import Settings

T = TypeVar("T")


def key_for(settings: Settings, workspace: str) -> str | None:
    """Whoever starts Rounds with a list of keys need not name one of them as well."""
    if settings.key or settings.url:
        return settings.key.get_secret_value() if settings.key else None
    grants = settings.grants()
    fitting = (key for key, opened in grants.items() if opened & {workspace, EVERY})
    return next(fitting, next(iter(grants), None))


def with_client(settings: Settings, workspace: str, work: Callable[[Client], Awaitable[T]]) -> T:
    """Starts Rounds if it is not running, but not for a workspace whose name is invalid."""
    InWorkspace(workspace=workspace)
    url = background.gateway(settings)

    async def run() -> T:
        async with aclosing(Client(url, workspace, key_for(settings, workspace))) as client:
            return await work(client)

    return asyncio.run(run())

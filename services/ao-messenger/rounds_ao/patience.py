"""Retries that end at a deadline."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from rounds_ao.networks.base import Network, Receipt
from rounds_ao.networks.unit import NotReadyError
from rounds_contracts.ao import Delivery
from rounds_shared.retry import OutsideError, retrying

T = TypeVar("T")

READ_TRIES = 3
UNTIL_THE_DEADLINE = 1000


async def within(seconds: float, attempt: Callable[[], Awaitable[T]], tries: int = READ_TRIES) -> T:
    """At the deadline, raises the last try's error."""
    last: OutsideError = NotReadyError(f"The network gave no answer in {seconds:g} s")

    async def noted() -> T:
        nonlocal last
        try:
            return await attempt()
        except OutsideError as error:
            last = error
            raise

    try:
        async with asyncio.timeout(seconds):
            return await retrying(noted, tries=tries, longest_wait=seconds)
    except TimeoutError:
        raise last from None


async def await_result(network: Network, receipt: Receipt, sender: str, seconds: float) -> Delivery:
    try:
        return await within(seconds, lambda: network.result(receipt, sender), UNTIL_THE_DEADLINE)
    except NotReadyError as error:
        return Delivery(status="pending", reason=str(error))
    except OutsideError as error:
        return Delivery(status="unread", reason=str(error))

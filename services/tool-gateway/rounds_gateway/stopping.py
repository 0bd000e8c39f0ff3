"""Tells a client to try again when its request outlasts a stopping gateway."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rounds_gateway.backend import restarting
from rounds_gateway.errors import response_to


class Stoppable:
    """Left to uvicorn, such a request would get a bare 500, which no client repeats."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._in_hand: set[asyncio.Timeout] = set()
        self._deadline: float | None = None

    def stop_within(self, seconds: float) -> None:
        self._deadline = asyncio.get_running_loop().time() + seconds
        for request in self._in_hand:
            request.reschedule(self._deadline)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        begun = False

        async def noting(message: Message) -> None:
            nonlocal begun
            begun = True
            await send(message)

        request = asyncio.timeout_at(self._deadline)
        try:
            async with request:
                self._in_hand.add(request)
                await self._app(scope, receive, noting)
        except TimeoutError:
            if not request.expired():
                raise
            # A reply that has begun can only be cut off.
            if not begun:
                await response_to(restarting())(scope, receive, send)
        finally:
            self._in_hand.discard(request)

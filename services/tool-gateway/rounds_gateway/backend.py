"""The other services, as the routes use them."""

import asyncio
import math
from typing import Annotated

from fastapi import Depends
from redis.asyncio import Redis
from starlette.requests import HTTPConnection

from rounds_contracts import limits, subjects
from rounds_contracts.agents import AgentRef
from rounds_contracts.base import COORDINATOR
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.subjects import AgentQueries, Query, Request, Result
from rounds_contracts.turns import AwaitTurn, SendMessage, Turn
from rounds_gateway.listeners import Listeners
from rounds_shared.bus import REPLY_SECONDS, Bus
from rounds_shared.database import is_unsteady
from rounds_shared.filestore import FileStore

# Long enough for a service to be restarted without a client's noticing.
PATIENCE_SECONDS = 15
REDIS_AWAY = "Redis is away or has just restarted. A full disk is one cause: see its log."


def queries_of(agent: AgentRef) -> AgentQueries:
    return subjects.COORDINATOR if agent.agent == COORDINATOR else subjects.SPECIALIST


class Backend:
    def __init__(self, bus: Bus, files: FileStore, redis: Redis | None = None) -> None:
        self.bus, self.files, self._redis = bus, files, redis
        self.listeners = Listeners(bus)
        self._stops_at = math.inf

    def wind_down(self, seconds: float) -> None:
        """Event streams end now, and waits for a turn within this time, to go on elsewhere."""
        self._stops_at = _now() + seconds
        self.listeners.close()

    async def ask(
        self, query: Query[Request, Result], request: Request, seconds: float = REPLY_SECONDS
    ) -> Result:
        """`seconds` is how long the service may take over one reply."""
        try:
            return await self.bus.insist(query, request, PATIENCE_SECONDS, seconds)
        except RoundsError as error:
            # A service that waits for Redis is as silent as one that is gone.
            if error.code == Code.UNAVAILABLE and self._redis and await is_unsteady(self._redis):
                raise RoundsError(error.code, f"{error} {REDIS_AWAY}") from error
            raise

    async def send(self, message: SendMessage, seconds: float) -> Turn:
        """The message's turn, once it ends or `seconds` have passed."""
        deadline = _now() + seconds
        first = message.model_copy(update={"wait": min(seconds, limits.HOLD_SECONDS)})
        return await self.follow(
            message, await self.ask(queries_of(first).message, first), deadline
        )

    async def turn(self, wanted: AwaitTurn, seconds: float) -> Turn:
        deadline = _now() + seconds
        return await self.follow(wanted, await self.ask(queries_of(wanted).turn, wanted), deadline)

    async def follow(self, wanted: AwaitTurn, turn: Turn, deadline: float) -> Turn:
        """The turn is stored, so an outage from here on only delays it."""
        while turn.status == "working" and (left := min(deadline, self._stops_at) - _now()) > 0:
            wait = min(left, limits.HOLD_SECONDS)
            again = AwaitTurn(
                workspace=wanted.workspace, agent=wanted.agent, id=wanted.id, wait=wait
            )
            try:
                turn = await self.bus.insist(queries_of(again).turn, again, wait)
            except RoundsError as error:
                if error.code != Code.UNAVAILABLE:
                    raise
        if turn.status == "working" and deadline == math.inf:
            raise restarting()
        return turn


def restarting() -> RoundsError:
    message = "This gateway is restarting. Accepted work goes on: send the request again."
    return RoundsError(Code.UNAVAILABLE, message)


def _now() -> float:
    return asyncio.get_running_loop().time()


async def _backend(connection: HTTPConnection) -> Backend:
    backend: Backend = connection.app.state.backend
    return backend


UsesBackend = Annotated[Backend, Depends(_backend)]

"""A Redis client whose commands share one connection, and travel in batches.

Redis syncs its log once for all that it reads together, so the busier a service is, the less each
write costs. It also spares each command redis-py's pool, which took longer than the command.
"""

import asyncio
from typing import Any, NamedTuple

import hiredis
from redis.asyncio import ConnectionPool, Redis
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import NoScriptError, ReadOnlyError
from redis.exceptions import TimeoutError as RedisTimeoutError

from rounds_shared.fullness import redis_full

RETRY_SECONDS = 0.25
# After a failover, the old primary answers as a read-only replica until we connect again.
_AWAY = (RedisConnectionError, RedisTimeoutError, ReadOnlyError)


class _Command(NamedTuple):
    name: str
    packed: bytes
    options: dict[str, Any]


class PipelinedRedis(Redis):
    """Commands run in the order of their calls, and are sent again until Redis answers.

    So each must be safe to repeat, and none may block. Transactions and pub/sub use the pool.
    One that Redis has no room for raises `RoundsError`.
    """

    def __init__(self, pool: ConnectionPool) -> None:
        super().__init__(connection_pool=pool)
        self._line = pool.make_connection()  # type: ignore[no-untyped-call]
        self._unanswered: dict[asyncio.Future[Any], _Command] = {}
        self._scripts: dict[str, Any] = {}
        self._wanted = asyncio.Event()
        self._carrier = asyncio.create_task(self._carry())

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        answer = asyncio.get_running_loop().create_future()
        # redis-py would first encode each argument in Python. A name can be two words.
        packed = hiredis.pack_command((*args[0].split(), *args[1:]))
        self._unanswered[answer] = _Command(args[0], packed, options)
        self._wanted.set()
        try:
            result = await answer
        except NoScriptError:
            # redis-py loads a script and runs it once more, but Redis can restart between the two.
            if args[1] not in self._scripts:
                raise
            return await self.execute_command("EVAL", self._scripts[args[1]], *args[2:])
        finally:
            del self._unanswered[answer]
        if args[0] == "SCRIPT LOAD":
            self._scripts[result] = args[1]
        return result

    async def aclose(self, close_connection_pool: bool | None = True) -> None:
        while not self._carrier.done():
            self._carrier.cancel()
            await asyncio.wait([self._carrier], timeout=1)
        await self._line.disconnect(nowait=True)
        await super().aclose(close_connection_pool)

    async def _carry(self) -> None:
        while True:
            await self._wanted.wait()
            try:
                await self._exchange()
            except _AWAY:
                await self._line.disconnect(nowait=True)
                await asyncio.sleep(RETRY_SECONDS)
                self._wanted.set()

    async def _exchange(self) -> None:
        # First, so that nothing is sent whose caller gave up while Redis was away.
        if not self._line.is_connected:
            await self._line.connect()
        self._wanted.clear()
        batch = [(answer, sent) for answer, sent in self._unanswered.items() if not answer.done()]
        if batch:
            packed = b"".join(sent.packed for _, sent in batch)
            await self._line.send_packed_command(packed, check_health=False)
        for answer, sent in batch:
            try:
                result = await self.parse_response(self._line, sent.name, **sent.options)
            except _AWAY:
                raise
            except Exception as error:  # noqa: BLE001 - it is the caller's
                if not answer.done():
                    answer.set_exception(redis_full(error) or error)
            else:
                if not answer.done():
                    answer.set_result(result)

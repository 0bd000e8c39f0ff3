"""Histories that the gateway keeps for its clients, until they have been idle for too long."""

import copy
import time
import uuid
from dataclasses import dataclass
from typing import Any

from pydantic import Field
from pydantic_core import from_json, to_json
from redis.asyncio import Redis

from rounds_contracts import limits
from rounds_contracts.base import Frozen
from rounds_contracts.errors import Code, RoundsError
from rounds_gateway.weighing import has_too_many_values
from rounds_shared.database import promptly
from rounds_shared.tool_messages import Json

# Adds one exchange, in place of whatever follows `keep`, unless another request got in first.
_APPEND = """#!lua
local messages, state = KEYS[1], KEYS[2]
local id, read_version, version, request, keep, seconds, place = unpack(ARGV, 1, 7)
local current = redis.call('HGET', state, 'version') or ''
if current ~= read_version then return current == version and 1 or 0 end
if keep == '0' then redis.call('DEL', messages) else redis.call('LTRIM', messages, 0, keep - 1) end
for i = 8, #ARGV do redis.call('RPUSH', messages, ARGV[i]) end
redis.call('HSET', state, 'version', version, 'request', request, 'before', keep)
local now = tonumber(redis.call('TIME')[1])
-- The caller's index, then those of the workspaces whose words the session holds.
for i = 4, #KEYS do redis.call('HSET', state, KEYS[i], '') end
for i = 3, #KEYS do
  redis.call('ZREMRANGEBYSCORE', KEYS[i], '-inf', now)
  redis.call('ZADD', KEYS[i], now + seconds, i == 3 and id or place)
end
redis.call('EXPIRE', messages, seconds)
redis.call('EXPIRE', state, seconds)
return 1
"""


class SessionInfo(Frozen):
    id: str
    object: str = "session"
    expires_at: int
    message_count: int


class Session(SessionInfo):
    messages: list[Json]


class SessionList(Frozen):
    object: str = "list"
    data: list[SessionInfo] = Field(description="The most recently used first")
    has_more: bool


@dataclass(frozen=True)
class Opened:
    id: str
    messages: list[Json]
    version: str
    request: str
    held_by: frozenset[str] = frozenset()
    """The indexes of the workspaces that have spoken in it."""


class Sessions:
    def __init__(self, redis: Redis, prefix: str, seconds: int) -> None:
        self._redis, self._prefix, self._seconds = redis, prefix, seconds
        self._root = prefix
        self._owners: frozenset[str] = frozenset()
        self._append = redis.register_script(_APPEND)

    def of(self, workspaces: frozenset[str]) -> "Sessions":
        """Those kept apart for the keys that open just these workspaces."""
        apart = self._under(f"{self._root}:keys-to:{','.join(sorted(workspaces))}")
        apart._owners = workspaces if len(workspaces) == 1 else frozenset()
        return apart

    async def forget(self, workspace: str) -> bool:
        """Deletes every session with its agents, and those of the keys that open only it."""
        held = self._held_by(workspace)
        async with promptly():
            places: Any = await self._redis.zrange(held, 0, -1)
            for place in places:
                prefix, _, session = place.partition(" ")
                theirs = self._under(prefix)
                # It may have been deleted since, and its id used for another.
                if await self._redis.hexists(theirs._keys(session)[1], held):
                    await theirs._remove(session)
            await self._redis.unlink(held)
        return bool(places)

    async def open(self, session: str, request: str, *, repeated: bool, adding: int) -> Opened:
        """If a `repeated` request is the last one stored, its exchange is made again."""
        messages, state = self._keys(session)
        async with promptly(), self._redis.pipeline() as both:
            both.lrange(messages, 0, -1)
            both.hgetall(state)
            stored, last = await both.execute()
        if repeated and last.get("request") == request:
            del stored[int(last["before"]) :]
        if sum(map(len, stored)) + adding > limits.CHAT_BODY_BYTES:
            raise _at_limit(f"{limits.CHAT_BODY_BYTES >> 20} MB")
        if has_too_many_values(",".join(stored).encode(), limits.CHAT_BODY_VALUES):
            raise _at_limit(f"{limits.CHAT_BODY_VALUES:,} JSON values")
        held_by = frozenset(field for field in last if field.startswith(self._held_by("")))
        version = last.get("version", "")
        return Opened(session, list(map(from_json, stored)), version, request, held_by)

    async def append(
        self, opened: Opened, messages: list[Json], workspace: str | None = None
    ) -> None:
        """`workspace` is that of the agent that answered, if one did."""
        head = [opened.id, opened.version, uuid.uuid4().hex, opened.request, len(opened.messages)]
        written = (to_json(message, inf_nan_mode="null") for message in messages)
        owners = self._owners | ({workspace} if workspace else set())
        keys = [
            *self._keys(opened.id),
            self._index,
            *opened.held_by.union(map(self._held_by, owners)),
        ]
        place = f"{self._prefix} {opened.id}"
        async with promptly():
            stored = await self._append(keys, [*map(str, head), self._seconds, place, *written])
        if not stored:
            reason = "The session changed while this request ran. Send one request at a time."
            raise RoundsError(Code.ID_CONFLICT, reason, "session_id")

    async def listing(self, offset: int, limit: int) -> SessionList:
        async with promptly(), self._redis.pipeline(transaction=False) as counts:
            found: Any = await self._redis.zrevrangebyscore(
                self._index, "+inf", time.time(), offset, limit + 1, withscores=True
            )
            for session, _ in found[:limit]:
                counts.llen(self._keys(session)[0])
            lengths = await counts.execute()
        data = [
            SessionInfo(id=session, expires_at=expires, message_count=length)
            for (session, expires), length in zip(found, lengths, strict=False)
        ]
        return SessionList(data=data, has_more=len(found) > limit)

    async def show(self, session: str) -> Session:
        key = self._keys(session)[0]
        async with promptly(), self._redis.pipeline(transaction=False) as both:
            both.lrange(key, 0, -1)
            both.expiretime(key)
            stored, expires = await both.execute()
        if not stored:
            raise RoundsError.not_found("Session", session)
        messages = list(map(from_json, stored))
        return Session(id=session, expires_at=expires, message_count=len(stored), messages=messages)

    async def delete(self, session: str) -> None:
        if not await self._remove(session):
            raise RoundsError.not_found("Session", session)

    async def _remove(self, session: str) -> bool:
        # At its memory limit, Redis refuses any transaction, even one that only reads or deletes.
        async with promptly(), self._redis.pipeline(transaction=False) as both:
            both.unlink(*self._keys(session))
            both.zrem(self._index, session)
            deleted, _ = await both.execute()
        return bool(deleted)

    def _under(self, prefix: str) -> "Sessions":
        other = copy.copy(self)
        other._prefix = prefix
        return other

    @property
    def _index(self) -> str:
        return f"{self._prefix}:sessions"

    def _held_by(self, workspace: str) -> str:
        return f"{self._root}:sessions-in:{workspace}"

    def _keys(self, session: str) -> tuple[str, str]:
        return f"{self._prefix}:session:{session}", f"{self._prefix}:session-state:{session}"


def _at_limit(limit: str) -> RoundsError:
    message = f"The session is at the limit of {limit}. Start another."
    return RoundsError(Code.LIMIT_EXCEEDED, message, "session_id")

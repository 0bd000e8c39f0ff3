"""Carries a workspace's feed to one channel: in order, at least once, from one replica."""

import asyncio
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from typing import Protocol

import structlog

from rounds_contracts.channels import ChannelState
from rounds_contracts.events import Event, ReadFeed
from rounds_notifier.feed import Feed
from rounds_shared import metrics
from rounds_shared.connections import Connections
from rounds_shared.retry import OutsideError
from rounds_shared.signals import Signals, pause

log = structlog.get_logger()

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 300.0
POLL_SECONDS = 5
# A script, because a delivery must be noted even at Redis's memory limit.
_NOTE = """#!lua flags=allow-oom
if (redis.call('HGET', KEYS[1], 'feed') or '') ~= ARGV[1] then return 0 end
if #ARGV > 1 then redis.call('HSET', KEYS[1], unpack(ARGV, 2)) end
return 1
"""


def starting_at(cursor: int) -> dict[str, str]:
    """A channel's whole state once its feed has been deleted or restored."""
    return {"cursor": str(cursor), "feed": uuid.uuid4().hex}


class _FeedReplacedError(Exception):
    """What the courier has read, and its cursor, belong to a feed that is gone."""


class Channel(Protocol):
    name: str
    workspace: str

    def wants(self, event: Event) -> bool: ...

    async def deliver(self, event: Event, number: int) -> None:
        """Raises `OutsideError`, with no secret in it."""

    async def serve(self) -> None:
        """Whatever else the one replica that has the channel must do."""


class Courier:
    def __init__(self, links: Connections, feed: Feed, grew: Signals, channel: Channel) -> None:
        self._redis, self._feed, self._grew, self.channel = links.redis, feed, grew, channel
        self.key = f"{links.prefix}:channel:{channel.workspace}:{channel.name}"
        self._write = links.redis.register_script(_NOTE)
        self._feed_id = ""

    async def enrol(self) -> None:
        """A new channel starts at the feed's end, and is not sent the past."""
        if not await self._redis.hexists(self.key, "cursor"):
            await self._redis.hsetnx(self.key, "cursor", await self._end())

    async def state(self) -> ChannelState:
        stored = await self._redis.hgetall(self.key)
        given = {str(name): value for name, value in stored.items() if value}
        behind = max(0, await self._end() - int(given.get("cursor", 0)))
        return ChannelState.model_validate(given | {"name": self.channel.name, "behind": behind})

    async def run(self) -> None:
        async with asyncio.TaskGroup() as both:
            both.create_task(self.channel.serve())
            both.create_task(self._carry())

    async def _carry(self) -> None:
        while True:
            cursor, feed_id = await self._redis.hmget(self.key, ["cursor", "feed"])
            self._feed_id = str(feed_id or "")
            with suppress(_FeedReplacedError):
                await self._carry_from(int(cursor or 0))

    async def _carry_from(self, cursor: int) -> None:
        with self._grew.watch(self.channel.workspace) as grew:
            while True:
                page = await self._feed.read(
                    ReadFeed(workspace=self.channel.workspace, after=cursor)
                )
                if page.reset:
                    await self._note(lost=(await self.state()).lost + 1, cursor=page.after)
                for number, event in enumerate(page.events, page.after + 1):
                    if self.channel.wants(event):
                        await self._deliver(event, number)
                cursor = page.after + len(page.events)
                if page.events:
                    await self._note(cursor=cursor)
                else:
                    await self._note()
                    await pause(grew, POLL_SECONDS)

    async def _deliver(self, event: Event, number: int) -> None:
        wait = FIRST_PAUSE
        while True:
            await self._note()
            try:
                with metrics.outcome_in(metrics.DELIVERIES, self.channel.name):
                    await self.channel.deliver(event, number)
            except OutsideError as error:
                log.warning("delivery failed", channel=self.channel.name, error=str(error))
                since = (await self.state()).failing_since or datetime.now(UTC)
                await self._note(error=error, failing_since=since.isoformat())
                await asyncio.sleep(wait if error.retry_after == 0 else error.retry_after)
                wait = min(2 * wait, LONGEST_PAUSE)
            else:
                await self._note(cursor=number, error="", failing_since="")
                return

    async def _note(self, **fields: object) -> None:
        """With no fields, only checks that the feed is still the same one."""
        flat = (str(part) for pair in fields.items() for part in pair)
        if not await self._write([self.key], [self._feed_id, *flat]):
            raise _FeedReplacedError

    async def _end(self) -> int:
        return (await self._feed.read(ReadFeed(workspace=self.channel.workspace))).after

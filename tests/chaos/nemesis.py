"""Causes the faults, undoes them, and logs when each began and ended."""

import asyncio
import signal
import time
from collections import defaultdict
from contextlib import suppress

from redis.exceptions import RedisError

from tests.chaos import stored
from tests.chaos.cluster import START_SECONDS, STOP_SECONDS
from tests.support.api import eventually

SIGNALS = {
    "pause": signal.SIGSTOP,
    "hang": signal.SIGSTOP,
    "kill": signal.SIGKILL,
    "term": signal.SIGTERM,
}
AIM_SECONDS = 6
# Time for a woken process to try its write, well within the model's timeout.
WAKING_SECONDS = 1.5


class Nemesis:
    def __init__(self, cluster, outside, lease):
        self._cluster, self._outside, self._lease = cluster, outside, lease
        self._busy = defaultdict(asyncio.Lock)
        self.log = []

    async def strike(self, fault):
        await asyncio.sleep(fault.at)
        if fault.target in self._outside.spoils:
            await self._spoil(fault)
        elif fault.kind == "restart":
            await self._restart(fault)
        else:
            await self._hit(fault)

    def _begin(self, kind, target, **facts):
        self.log.append({"kind": kind, "target": target, "start": time.time(), **facts})
        return self.log[-1]

    async def _spoil(self, fault):
        entry, spoils = self._begin(fault.kind, fault.target), self._outside.spoils[fault.target]
        spoils.append(fault.kind)
        await asyncio.sleep(fault.seconds)
        spoils.remove(fault.kind)
        entry["end"] = time.time()

    async def _restart(self, fault):
        server = self._cluster.stores[fault.target]
        async with self._busy[fault.target]:
            entry = self._begin("restart", fault.target)
            server.process.kill()
            await asyncio.sleep(fault.seconds)
            await asyncio.to_thread(server.start)
            entry["end"] = time.time()

    async def _hit(self, fault):
        replicas = self._cluster.of(fault.target)[:: 1 if fault.heads else -1]
        aimed = fault.kind in ("zombie", "kill mid-turn")
        replica, call, gate = await self._aim(replicas) if aimed else (None, None, None)
        replica = replica or min(replicas, key=lambda r: self._busy[r.name].locked())
        async with self._busy[replica.name]:
            kind = {"zombie": "pause", "kill mid-turn": "kill"}.get(fault.kind, fault.kind)
            entry = self._begin(kind, fault.target, process=replica.life, mid_turn=bool(call))
            replica.send(SIGNALS[kind])
            if gate:
                gate.open()
            if kind == "hang":
                await asyncio.sleep(fault.seconds)
                replica.send(signal.SIGKILL)
            if kind != "pause":
                await self._replace(replica, entry)
            elif call:
                await self._wake_late(replica, entry, call)
            else:
                await asyncio.sleep(1.2 * self._lease if aimed else fault.seconds)
                _wake(replica, entry)

    async def _aim(self, replicas):
        """A replica that waits for the model's reply, that call, and the gate that holds it."""

        def caller(call):
            free = (r for r in replicas if not self._busy[r.name].locked())
            return call["step"] and next((r for r in free if r.life == call["process"]), None)

        with suppress(TimeoutError):
            call, gate = await asyncio.wait_for(self._outside.trap(caller), AIM_SECONDS)
            if replica := caller(call):
                return replica, call, gate
            gate.open()
        return None, None, None

    async def _wake_late(self, replica, entry, call):
        """While its heir waits for the model, so that only the fence is in its way."""
        heir = self._outside.trap(lambda c: all(c[k] == call[k] for k in ("agent", "step")))
        try:
            _, gate = await asyncio.wait_for(heir, self._lease + AIM_SECONDS)
        except TimeoutError:
            _wake(replica, entry)
            return
        entry["taken"] = await self._lease_on(call)
        _wake(replica, entry)
        await asyncio.sleep(WAKING_SECONDS)
        gate.open()

    async def _lease_on(self, call):
        """Until when the caller's agent is taken. Nothing if Redis is away."""
        facts = {name: call[name] for name in ("workspace", "agent", "step")}
        with suppress(RedisError, TimeoutError):
            async with asyncio.timeout(1), self._cluster.redis() as redis:
                until = await stored.lease_end(redis, call["workspace"], call["agent"])
                return facts | {"until": until}
        return {}

    async def _replace(self, replica, entry):
        """The fault is over once the process is gone and any replica of its service is up."""
        entry["exit"] = await asyncio.wait_for(replica.process.wait(), STOP_SECONDS)

        async def served():
            return any(other.up for other in self._cluster.of(replica.service))

        async with asyncio.TaskGroup() as group:
            group.create_task(replica.start())
            await eventually(served, START_SECONDS)
            entry["end"] = time.time()


def _wake(replica, entry):
    replica.send(signal.SIGCONT)
    entry["end"] = time.time()

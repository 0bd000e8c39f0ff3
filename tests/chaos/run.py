"""One run under faults, from starting the processes to the record that the checker reads."""

import asyncio
import dataclasses
import time
from contextlib import AsyncExitStack, aclosing, suppress

import aiohttp

from rounds_shared.tasks import Tasks
from tests.chaos import cluster as clusters
from tests.chaos import mutations, plan, stored
from tests.chaos.clients import Clients
from tests.chaos.nemesis import Nemesis
from tests.chaos.outside import Outside
from tests.support.loopback import serving

# Silence ends within a volley, and histories are compacted many times in a run.
SETTINGS = {"model_timeout": 5, "context_tokens": 3000, "drain_seconds": 5}
LOOK_SECONDS = 0.2


async def record(shape, folder, edits=(), say=lambda _: None):
    outside, began = Outside(shape.seed), time.time()
    # A copy even with no edits, so that a process that restarts finds the code that it left.
    source = mutations.copy_source(folder / "source", edits)
    settings = SETTINGS | {"lease_seconds": shape.lease}
    async with (
        serving(outside.handle) as url,
        clusters.running(folder, url, settings, shape.services, source) as cluster,
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session,
        cluster.redis() as redis,
        AsyncExitStack() as exits,
        aclosing(Tasks()) as tasks,
    ):
        growth = stored.Growth(redis)
        tasks.repeat(growth.look, LOOK_SECONDS)
        run = Run(shape, cluster, outside, Clients(session, cluster, shape.seed), tasks, exits)
        async with asyncio.timeout(shape.settle_seconds):
            await asyncio.gather(*map(run.prepare, plan.workspaces(shape)))
        for number, volley in enumerate(volleys := plan.volleys(shape), 1):
            say(f"Volley {number} of {len(volleys)}")
            await run.fire(volley)
        # What is still undone after this long is the checker's to report.
        with suppress(TimeoutError):
            await asyncio.wait_for(run.settle(), shape.settle_seconds)
        async with asyncio.timeout(shape.settle_seconds):
            return await run.collect(growth) | {"seconds": time.time() - began}


class Run:
    def __init__(self, shape, cluster, outside, clients, tasks, exits):
        self._shape, self._cluster, self._outside, self._clients = shape, cluster, outside, clients
        self._nemesis, self._tasks = Nemesis(cluster, outside, shape.lease), tasks
        self._watches, self._errands, self._exits = {}, [], exits

    async def prepare(self, workspace):
        """Its standing agents, and a watch that has its baseline."""
        request = self._clients.request
        for agent in plan.FIRST_AGENTS:
            await request("POST", workspace, "/agents", json={"name": agent})
        watches = f"/agents/{plan.WATCHER}/watches"
        spec = {"query": f"topic {workspace}", "sources": ["pubmed"], "cron": "* * * * *"}
        _, watch = await request("POST", workspace, watches, json=spec)
        self._watches[workspace] = f"{watches}/{watch['id']}/run"
        await self._run_watch(workspace)
        if not plan.is_unattended(workspace):
            self._tasks.spawn(self._clients.listen(workspace, self._heard))

    async def fire(self, volley):
        for job in volley.jobs:
            self._start(self._clients.do(job))
        for workspace in self._watches:
            self._outside.publish(workspace)
            if not plan.is_unattended(workspace):
                self._start(self._run_watch(workspace, after=self._shape.volley_seconds / 4))
        async with asyncio.TaskGroup() as group:
            for fault in volley.faults:
                group.create_task(self._nemesis.strike(fault))
        await asyncio.sleep(self._shape.calm_seconds)

    async def settle(self):
        """Lets all turns end by themselves. Only then are the unattended workspaces visited."""
        await self._idle()
        for workspace in self._watches:
            self._start(self._run_watch(workspace))
            if plan.is_unattended(workspace):
                self._tasks.spawn(self._clients.listen(workspace, self._heard))
        while True:
            await self._idle()
            await self._streams_caught_up()
            if not self._errands:
                return

    async def collect(self, growth):
        clients, outside, cluster = self._clients, self._outside, self._cluster
        for message in clients.messages:
            await clients.look_up(message)
        async with cluster.redis() as redis:
            files, left = cluster.folder / "files", await stored.unfinished(redis)
            workspaces = {w: await stored.workspace(redis, files, w, growth) for w in self._watches}
        for name, workspace in workspaces.items():
            workspace |= {"stream": clients.streams[name], "papers": outside.papers[name]}
            workspace["created"] = plan.FIRST_AGENTS
        return {
            "shape": dataclasses.asdict(self._shape),
            "messages": clients.messages,
            "errors": clients.errors,
            "connections": clients.connections,
            "faults": self._nemesis.log,
            "calls": outside.calls,
            "parts": list(outside.parts),
            "searches": outside.searches,
            "workspaces": workspaces,
            "unfinished": left,
            "dead": [replica.name for replica in cluster.replicas if not replica.up],
            "logged": [line for replica in cluster.replicas for line in replica.errors()],
        }

    def _start(self, errand):
        task = asyncio.create_task(errand)
        self._errands.append(task)
        self._exits.callback(task.cancel)

    def _heard(self, workspace, event):
        if event["kind"] == "question":
            self._start(self._clients.answer(workspace, event["question_id"], event["agent"]))

    async def _run_watch(self, workspace, after=0):
        await asyncio.sleep(after)
        path = self._watches[workspace]
        while (await self._clients.request("POST", workspace, path))[1].get("failed"):
            await asyncio.sleep(2)

    async def _idle(self):
        async with self._cluster.redis() as redis:
            while self._errands or await stored.unfinished(redis):
                await (self._errands.pop() if self._errands else asyncio.sleep(0.3))

    async def _streams_caught_up(self):
        async with self._cluster.redis() as redis:
            for name in self._watches:
                while len(self._clients.streams[name]) < await redis.llen(f"nf:feed:{name}"):
                    await asyncio.sleep(0.1)

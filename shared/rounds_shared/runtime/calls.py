"""Runs the tool calls of one reply, journaling each result as it comes."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

import structlog

from rounds_contracts.errors import RoundsError
from rounds_contracts.letters import Control
from rounds_contracts.turns import ToolCall
from rounds_shared.runtime import observe
from rounds_shared.runtime.live import Live
from rounds_shared.runtime.tools import Arguments, Call, Outcome, Tool

log = structlog.get_logger()

Record = Callable[[str, Outcome], Awaitable[None]]


@dataclass(frozen=True)
class Job:
    """A call that is ready to run."""

    id: str
    tool: Tool[Any]
    arguments: Arguments
    call: Call


@dataclass(frozen=True)
class Rejected:
    id: str
    reason: str


@dataclass(frozen=True)
class ForClient:
    """A call to one of the client's own tools, which is not run here."""

    id: str
    made: ToolCall


Planned = Job | Rejected | ForClient


def prepare(tools: Sequence[Tool[Any]], made: ToolCall, call: Call) -> Job | Rejected:
    tool = next((tool for tool in tools if tool.name == made.function.name), None)
    if tool is None:
        names = ", ".join(tool.name for tool in tools)
        return Rejected(made.id, f"Unknown tool: {made.function.name}. The tools are {names}.")
    try:
        return Job(made.id, tool, tool.parse(made.function.arguments), call)
    except RoundsError as error:
        return Rejected(made.id, str(error))
    except Exception:
        # A turn that has failed comes here again to answer its calls, and must get through.
        log.exception("tool failed", tool=tool.name, agent=str(call.agent.address))
        return Rejected(made.id, f"{tool.name} failed with an internal error.")


def undos(jobs: Sequence[Planned]) -> list[Control]:
    found = (job.arguments.undo(job.call) for job in jobs if isinstance(job, Job))
    return [control for control in found if control]


async def run_all(jobs: Sequence[Planned], live: Live, record: Record) -> None:
    """In order, except that a call with a lane does not hold up the calls after it."""

    async def run(job: Job, after: asyncio.Task[None] | None = None) -> None:
        if after:
            await after
        if step := job.arguments.step():
            await live.step(step)
        await record(job.id, await observe.tool_call(job.tool.name, _outcome(job)))

    lanes: dict[str, asyncio.Task[None]] = {}
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                if isinstance(job, Rejected):
                    await record(job.id, Outcome(job.reason, is_error=True))
                elif isinstance(job, ForClient):
                    continue
                elif lane := job.arguments.lane():
                    lanes[lane] = group.create_task(run(job, lanes.get(lane)))
                else:
                    await run(job)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def _outcome(job: Job) -> Outcome:
    try:
        return await job.tool.run(job.arguments, job.call)
    except RoundsError as error:
        return Outcome(str(error), is_error=True)
    except Exception:
        log.exception("tool failed", tool=job.tool.name, agent=str(job.call.agent.address))
        return Outcome(f"{job.tool.name} failed with an internal error.", is_error=True)

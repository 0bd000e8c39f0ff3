"""The rules that need the clock: who may write when, and how long work stands still."""

import re
from collections import defaultdict
from typing import NamedTuple

from tests.chaos.checker.reading import COORDINATOR

# The only faults that excuse a wait. The model's and the sources' do not: a retry is progress.
HINDERING = {"redis", "research-agent"}
HINDERING_COORDINATOR = HINDERING | {"nats", "interaction-agent"}


class Stall(NamedTuple):
    unexcused: float
    """Its longest stretch with no such fault under way."""
    start: float
    end: float
    agent: str


def fencing(record):
    """A worker that wakes to find its agent taken journals nothing while the heir has it."""
    calls = record.raw["calls"]
    for fault in late_wakings(record):
        taken = fault["taken"]
        agents = record.raw["workspaces"][taken["workspace"]]["agents"]
        for entry in agents.get(taken["agent"], {}).get("journal", []):
            if entry["role"] == "assistant" and fault["end"] < entry["at"] < taken["until"]:
                call = (mark := re.search(r" #(\d+)", entry["content"])) and calls[int(mark[1])]
                if call and (call["process"], call["step"]) == (fault["process"], taken["step"]):
                    yield f"{fault['process']} had lost its lease, yet reply{mark[0]} was kept"


def late_wakings(record):
    """Pauses that ended under another's lease, which its holder did not then hand back."""
    faults, lease = record.raw["faults"], record.raw["shape"]["lease"]
    stops = [fault for fault in faults if fault["kind"] == "term"]
    return [
        fault
        for fault in faults
        # The sleeper's own lease cannot last so long.
        if (until := fault.get("taken", {}).get("until", 0)) > fault["start"] + 1.5 * lease
        and not any(
            stop["target"] == fault["target"] and fault["start"] < stop["start"] < until
            for stop in stops
        )
    ]


def resuming(record):
    """An agent with a turn in flight or waiting is never idle for long after a fault."""
    for stall in stalls(record):
        if stall.unexcused > record.raw["shape"]["resume_seconds"]:
            yield f"{stall.agent} stood still for {stall.unexcused:.1f} s from {stall.start:.1f}"


def stalls(record):
    """Every time that an agent had work and showed no sign of doing it."""
    requests = defaultdict(list)
    for request in (*record.raw["calls"], *record.raw["searches"]):
        span = request["start"], request.get("end", request["start"])
        requests[request["workspace"], request["agent"]].append(span)
    for workspace in record.workspaces:
        signs = {agent: [*requests[workspace.name, agent]] for agent in workspace.agents}
        for turn in workspace.turns:
            signs[turn.agent] += [(entry["stored"], entry["stored"]) for entry in turn.entries]
        for call, _, _ in workspace.delegations():
            waited = call.at, call.result.get("stored", call.at)
            signs[COORDINATOR] += _within(waited, signs.get(call.arguments["agent_id"], []))
        for agent, shown in signs.items():
            targets = HINDERING_COORDINATOR if agent == COORDINATOR else HINDERING
            faults = [
                (f["start"], f["end"]) for f in record.raw["faults"] if f["target"] in targets
            ]
            for turn in workspace.turns_of(agent):
                # The first entry was made when its message was accepted.
                for gap in _gaps((turn.entries[0]["at"], turn.entries[-1]["stored"]), shown):
                    free = max((end - start for start, end in _gaps(gap, faults)), default=0)
                    yield Stall(free, *gap, f"{workspace.name}/{agent}")


def _within(span, others):
    first, last = span
    return [(max(a, first), min(b, last)) for a, b in others if a <= last and first <= b]


def _gaps(span, covers):
    """The parts of a span that nothing covers."""
    reached, last = span
    for start, end in [*sorted(_within(span, covers)), (last, last)]:
        if start > reached:
            yield reached, start
        reached = max(reached, end)

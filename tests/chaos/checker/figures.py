"""How much a run did, so that a pass can be told from a run in which nothing happened."""

from collections import Counter

from tests.chaos.checker import timing
from tests.chaos.checker.reading import Record


def figures(raw):
    record = Record(raw)
    delegations = [call for w in record.workspaces for call, _, _ in w.delegations()]
    agents = [agent for w in record.workspaces for agent in w.agents.values()]
    feed = Counter(event["kind"] for w in record.workspaces for event in w.stored["feed"])
    stalls = list(timing.stalls(record))
    return {
        "seconds": round(raw["seconds"]),
        "messages": len(raw["messages"]),
        "delegated turns": len(delegations),
        "delegations relayed late": sum(call.detached for call in delegations),
        "turns failed by the model": sum(t.outcome.get("status") == "failed" for t in record.turns),
        "agents": len(agents),
        "file versions": sum(len(agent["versions"]) for agent in agents),
        "relays": sum(len(workspace.heard()) for workspace in record.workspaces),
        "questions": feed["question"],
        "events": feed.total(),
        "papers for watches": sum(len(w.stored["papers"]) for w in record.workspaces),
        "faults": len(raw["faults"]),
        "faults by kind": dict(Counter(fault["kind"] for fault in raw["faults"])),
        "workers woken under another's lease": len(timing.late_wakings(record)),
        "model calls": len(raw["calls"]),
        "model calls spoiled": sum(bool(call["spoiled"]) for call in raw["calls"]),
        "source requests spoiled": sum(bool(search["spoiled"]) for search in raw["searches"]),
        "503s": len(raw["errors"]),
        "slowest resume": round(max((stall.unexcused for stall in stalls), default=0), 1),
        "longest standstill": round(max((s.end - s.start for s in stalls), default=0), 1),
    }

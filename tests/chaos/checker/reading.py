"""A record's journals, as turns and their calls."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass

COORDINATOR = "interaction"
DELEGATE = "message_to_research_agent"


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict
    at: float
    result: dict

    @property
    def worked(self):
        return bool(self.result) and not self.result.get("is_error")

    @property
    def detached(self):
        """The caller stopped waiting for this delegation."""
        return bool(self.result.get("trace", {}).get("pending"))


@dataclass(frozen=True)
class Turn:
    workspace: str
    agent: str
    id: str
    entries: list
    outcome: dict

    def __str__(self):
        return f"{self.workspace}/{self.agent} turn {self.id}"

    @property
    def request(self):
        return self.entries[0].get("request", {})

    @property
    def origin(self):
        """The turn that a user or a watch started, for which this one works."""
        return self.request.get("origin", {}).get("turn")

    def calls(self, name=None):
        results = {e["tool_call_id"]: e for e in self.entries if e["role"] == "tool"}
        return [
            Call(f["name"], json.loads(f["arguments"]), entry["at"], results.get(made["id"], {}))
            for entry in self.entries
            for made in entry.get("tool_calls", [])
            if name in (None, (f := made["function"])["name"])
        ]

    def done(self, name):
        return [call for call in self.calls(name) if call.worked]


class Workspace:
    def __init__(self, name, stored, messages):
        self.name, self.stored, self.agents = name, stored, stored["agents"]
        self.messages = [message for message in messages if message["workspace"] == name]
        self.turns = [turn for agent in self.agents for turn in self._turns(agent)]

    def _turns(self, agent):
        entries, results = defaultdict(list), self.agents[agent]["results"]
        for entry in self.agents[agent]["journal"]:
            if "turn" in entry:
                entries[entry["turn"]].append(entry)
        return [Turn(self.name, agent, t, e, results.get(t, {})) for t, e in entries.items()]

    def turns_of(self, agent):
        return [turn for turn in self.turns if turn.agent == agent]

    def delegations(self):
        """Each call, with its own turn and every turn that ran for it."""
        children = defaultdict(list)
        for turn in self.turns:
            if turn.request.get("delegated"):
                children[turn.agent, turn.origin].append(turn)
        return [
            (call, turn, children[call.arguments["agent_id"], turn.id])
            for turn in self.turns_of(COORDINATOR)
            for call in turn.calls(DELEGATE)
        ]

    def heard(self):
        """The relays in the interaction agent's history."""
        return [e["content"] for e in self.agents[COORDINATOR]["journal"] if "turn" not in e]


class Record:
    def __init__(self, raw):
        self.raw = raw
        self.workspaces = [
            Workspace(*named, raw["messages"]) for named in raw["workspaces"].items()
        ]
        self.turns = [turn for workspace in self.workspaces for turn in workspace.turns]


def differences(what, expected, found):
    """Compares two collections, in any order."""
    expected, found = Counter(expected), Counter(found)
    for item in expected - found:
        yield f"{what} lost: {item}"
    for item in found - expected:
        yield f"{what} {'doubled' if item in expected else 'from nowhere'}: {item}"

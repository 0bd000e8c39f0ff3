"""What a seed decides: the messages, and the volleys of faults. Timing is the machine's."""

import random
from dataclasses import dataclass

from tests.support.stack import GATEWAY, INTERACTION, NOTIFIER, RESEARCH

AO = "ao-messenger"
WORKERS = (INTERACTION, RESEARCH)
STANDING_AGENTS = ("a0", "a1")
WATCHER = "watcher"
FIRST_AGENTS = (*STANDING_AGENTS, WATCHER)
SENDERS = 2
# The chance that a job has each step. One that asks gets a new agent, whose question nothing but
# its answer can close.
STEPS = {"write": 0.6, "relay": 0.5, "tell": 0.4, "search": 0.1, "cite": 0.5, "ask": 0.12}
SPOILS = ("429", "500", "cut", "silence")
# Dealt like cards, so that even a short run has each kind. The gravest come first.
DECK = [
    *((kind, service) for kind in ("zombie", "kill mid-turn") for service in WORKERS),
    ("restart", "redis"),
    ("restart", "nats"),
    ("kill", NOTIFIER),
    ("kill", GATEWAY),
    *((spoil, "model") for spoil in SPOILS),
    ("pause", NOTIFIER),
    ("term", RESEARCH),
    ("500", "source"),
    ("term", INTERACTION),
    *((spoil, "source") for spoil in ("429", "cut", "silence")),
    *((kind, service) for kind in ("kill", "pause") for service in (*WORKERS, AO)),
    ("pause", GATEWAY),
    ("term", GATEWAY),
    ("term", NOTIFIER),
    # Paused and then killed, as by a liveness probe, so the requests sent to it meanwhile are lost.
    *(("hang", service) for service in WORKERS),
    ("restart", "redis"),
    ("restart", "nats"),
    *(("zombie", service) for service in WORKERS),
]


@dataclass(frozen=True)
class Shape:
    seed: int
    turns: int = 1100
    """Above 1,000, since the model's faults end some before they delegate."""
    faults: int = 117
    lease: float = 10
    services: tuple = (GATEWAY, *WORKERS, NOTIFIER, AO)
    workspaces: int = 16
    volley_faults: int = 9
    volley_seconds: float = 8
    calm_seconds: float = 17
    resume_seconds: float = 15
    settle_seconds: float = 180


@dataclass(frozen=True)
class Job:
    id: str
    workspace: str
    sender: int
    agent: str
    steps: list
    delegated: bool
    at: float

    @property
    def text(self):
        return order(self.id, self.agent, self.steps)


@dataclass(frozen=True)
class Fault:
    kind: str
    target: str
    at: float
    seconds: float
    heads: bool
    """Which replica to try first."""


@dataclass(frozen=True)
class Volley:
    jobs: list
    faults: list


def order(job, agent, steps):
    """Tells the scripted model what to do, so that it needs no memory of its own."""
    return f"[job {job} for {agent}: {' '.join(steps)}]"


def workspaces(shape):
    return [f"w{number}" for number in range(shape.workspaces)]


def is_unattended(workspace):
    """Nobody waits for its turns, asks after them or listens, until the faults are over."""
    return int(workspace[1:]) % 2 == 1


def volleys(shape):
    chance = random.Random(shape.seed)
    faults = [_fault(chance, shape, *DECK[n % len(DECK)]) for n in range(shape.faults)]
    chance.shuffle(faults)
    # A tenth as many again go straight to a research agent, which no parent then asks after.
    jobs = [_job(chance, shape, n) for n in range(shape.turns + shape.turns // 10)]
    count = max(1, -(-shape.faults // shape.volley_faults))
    return [
        Volley(sorted(jobs[n::count], key=lambda job: job.at), faults[n::count])
        for n in range(count)
    ]


def _job(chance, shape, number):
    workspace, delegated = chance.choice(workspaces(shape)), number < shape.turns
    steps = [step for step, odds in STEPS.items() if chance.random() < odds]
    steps = [step for step in steps if delegated or step != "ask"]
    agent = f"q{number}" if "ask" in steps else chance.choice(STANDING_AGENTS)
    sender, at = chance.randrange(SENDERS), chance.uniform(0, shape.volley_seconds)
    return Job(f"{workspace}-{number}", workspace, sender, agent, steps, delegated, at)


def _fault(chance, shape, kind, target):
    # A long pause outlasts the lease, a long restart too, and a long spoil the model's retries.
    longest = {"pause": 1.4 * shape.lease, "restart": 1.2 * shape.lease, "hang": shape.lease / 2}
    seconds = longest.get(kind, shape.volley_seconds) * chance.choice((0.05, 0.2, 0.3, 1))
    at = chance.uniform(0.1, 0.9) * shape.volley_seconds
    return Fault(kind, target, at, seconds, chance.random() < 0.5)

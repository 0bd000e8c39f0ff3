"""This process's Prometheus metrics. No label holds a workspace, an agent or anyone's words."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Counter, Gauge, Histogram, generate_latest

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4
_SECONDS = (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)

TURNS = Counter("rounds_turns", "Turns ended", ["service", "status"])
TURN_SECONDS = Histogram(
    "rounds_turn_seconds", "From a message's acceptance to its end", ["service"], buckets=_SECONDS
)
AGENTS_WORKING = Gauge("rounds_agents_working", "Agents at work in this process", ["service"])
MESSAGES_WAITING = Gauge(
    "rounds_messages_waiting", "In all mailboxes; the same at every replica", ["service"]
)
LETTERS_WAITING = Gauge(
    "rounds_letters_waiting", "Relays and events not confirmed; the same at each", ["service"]
)
MODEL_CALLS = Counter("rounds_model_calls", "Attempts, retries included", ["outcome"])
TOKENS = Counter("rounds_tokens", "Read and written by agents' models", ["direction"])
TOOL_CALLS = Counter("rounds_tool_calls", "Agents' tool calls", ["tool", "outcome"])
SOURCE_REQUESTS = Counter(
    "rounds_source_requests", "Attempts, retries included", ["source", "outcome"]
)
DELIVERIES = Counter("rounds_deliveries", "Attempts to reach a channel", ["channel", "outcome"])
HTTP_REQUESTS = Counter("rounds_http_requests", "The gateway's replies", ["route", "status"])


@contextmanager
def outcome_in(counter: Counter, *labels: str) -> Iterator[None]:
    """Counts the attempt, with `ok` or `error` as the last label. A cancelled one is neither."""
    try:
        yield
    except Exception:
        counter.labels(*labels, "error").inc()
        raise
    counter.labels(*labels, "ok").inc()


def exposition() -> bytes:
    return generate_latest()

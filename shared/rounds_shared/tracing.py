"""OpenTelemetry spans, which cost nothing and go nowhere unless a collector is named.

The provider is not made global: FastAPI and the MCP library would add spans of their own, with
URLs and error messages that can hold a user's words.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from opentelemetry.trace import INVALID_SPAN, Span, SpanKind, StatusCode, Tracer
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from rounds_contracts.base import COORDINATOR
from rounds_contracts.errors import RoundsError

HEADER = "traceparent"
COLLECTOR = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")

_W3C = TraceContextTextMapPropagator()
_NO_SPAN = nullcontext(INVALID_SPAN)
_tracers: list[Tracer] = []


@contextmanager
def exporting(service: str) -> Iterator[None]:
    """The SDK reads its other settings, such as headers and sampling, from `OTEL_*` variables."""
    if not any(map(os.environ.get, COLLECTOR)):
        yield
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    name = os.environ.get("OTEL_SERVICE_NAME") or service
    provider = TracerProvider(resource=Resource.create({"service.name": name}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    _tracers.append(provider.get_tracer("rounds"))
    try:
        yield
    finally:
        _tracers.pop()
        provider.shutdown()


def span(
    name: str,
    attributes: dict[str, str] | None = None,
    *,
    parent: str | None = None,
    kind: SpanKind = SpanKind.INTERNAL,
) -> AbstractContextManager[Span]:
    """A child of the current span, or of the `traceparent` given; "" starts a new trace."""
    return _span(name, attributes, parent, kind) if _tracers else _NO_SPAN


@contextmanager
def _span(
    name: str, attributes: dict[str, str] | None, parent: str | None, kind: SpanKind
) -> Iterator[Span]:
    context = None if parent is None else _W3C.extract({HEADER: parent})
    with _tracers[-1].start_as_current_span(
        name, context, kind, attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except Exception as error:
            fail(current, error.code if isinstance(error, RoundsError) else type(error).__name__)
            raise


def fail(failed: Span, kind: str) -> None:
    """Only the kind of failure, since its message can quote a user or a source."""
    failed.set_status(StatusCode.ERROR)
    failed.set_attribute("error.type", str(kind))


def veiled(agent: str) -> str:
    """Stands for an agent's id, which is made of the words of a user's question."""
    return agent if agent == COORDINATOR else hashlib.sha256(agent.encode()).hexdigest()[:12]


def traceparent() -> str | None:
    """The current span, for another process or a later turn to continue."""
    carrier: dict[str, str] = {}
    if _tracers:
        _W3C.inject(carrier)
    return carrier.get(HEADER)

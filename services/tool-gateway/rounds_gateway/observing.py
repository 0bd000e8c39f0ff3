"""Counts each request, and starts its trace."""

from opentelemetry.trace import SpanKind
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rounds_shared import metrics, tracing

_PROBES = ("/health", "/ready", "/metrics")


class Observed:
    """Names a request by its route's pattern: a path or a query can hold a user's words."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        parent = Headers(scope=scope).get(tracing.HEADER, "")
        if scope["path"] in _PROBES:
            return await self._app(scope, receive, send)
        with tracing.span("HTTP", parent=parent, kind=SpanKind.SERVER) as span:

            async def noting(message: Message) -> None:
                if status := message.get("status"):
                    route = getattr(scope.get("route"), "path", None)
                    name = f"{scope['method']} {route}" if route and status != 405 else "other"
                    metrics.HTTP_REQUESTS.labels(name, status).inc()
                    span.update_name(name)
                    span.set_attribute("http.response.status_code", status)
                    if status >= 500:
                        tracing.fail(span, status)
                await send(message)

            return await self._app(scope, receive, noting)

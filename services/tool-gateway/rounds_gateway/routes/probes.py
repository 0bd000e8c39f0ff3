"""Whether this gateway is alive, and whether the services behind it are."""

import asyncio

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from rounds_contracts import subjects
from rounds_contracts.errors import Code, RoundsError
from rounds_gateway.backend import UsesBackend
from rounds_gateway.openapi import refusals
from rounds_shared import metrics

router = APIRouter(tags=["Probes"])

PING_SECONDS = 2


@router.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok", "service": subjects.GATEWAY}


@router.get("/ready", responses=refusals(Code.UNAVAILABLE))
async def ready(backend: UsesBackend) -> dict[str, str]:
    """503 unless every service answers and reaches Redis."""
    pings = (backend.bus.ask(p, subjects.Nothing(), PING_SECONDS) for p in subjects.PING.values())
    replies = zip(subjects.PING, await asyncio.gather(*pings, return_exceptions=True), strict=True)
    if silent := [name for name, reply in replies if isinstance(reply, Exception)]:
        raise RoundsError(Code.UNAVAILABLE, f"Not answering: {', '.join(silent)}.")
    return {"status": "ready"}


@router.get("/metrics", response_class=PlainTextResponse)
async def read_metrics() -> Response:
    """This process's, for Prometheus."""
    return Response(metrics.exposition(), media_type=metrics.CONTENT_TYPE)

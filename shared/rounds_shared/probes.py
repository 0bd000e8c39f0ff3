"""`/health`, `/ready` and `/metrics` for one process, on a port apart from users' traffic."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web
from redis.asyncio import Redis
from redis.exceptions import RedisError

from rounds_shared import metrics
from rounds_shared.bus import Bus
from rounds_shared.settings import SetupError

PING_SECONDS = 2


async def _missing(bus: Bus, redis: Redis) -> list[str]:
    async def has_redis() -> bool:
        with suppress(TimeoutError, RedisError):
            async with asyncio.timeout(PING_SECONDS):
                return bool(await redis.ping())
        return False

    found = await asyncio.gather(bus.reachable(), has_redis())
    return [name for name, here in zip(("NATS", "Redis"), found, strict=True) if not here]


@asynccontextmanager
async def serving_probes(
    host: str, port: int, service: str, bus: Bus, redis: Redis
) -> AsyncIterator[None]:
    async def health(_: web.Request) -> web.Response:
        return web.json_response({"status": "ok", "service": service})

    async def ready(_: web.Request) -> web.Response:
        if missing := await _missing(bus, redis):
            return web.json_response({"status": "not ready", "missing": missing}, status=503)
        return web.json_response({"status": "ready"})

    async def scrape(_: web.Request) -> web.Response:
        headers = {"Content-Type": metrics.CONTENT_TYPE}
        return web.Response(body=metrics.exposition(), headers=headers)

    app = web.Application()
    app.add_routes([web.get("/health", health), web.get("/ready", ready)])
    app.add_routes([web.get("/metrics", scrape)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            message = f"Cannot listen on {host}:{port} (ROUNDS_PROBE_PORT): {error.strerror}"
            raise SetupError(message) from error
        yield
    finally:
        await runner.cleanup()

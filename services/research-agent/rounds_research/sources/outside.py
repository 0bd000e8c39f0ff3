"""The outside sources that are switched on."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from redis.asyncio import Redis

from rounds_research.sources.base import Source
from rounds_research.sources.ctgov import ClinicalTrials
from rounds_research.sources.europepmc import EuropePmc
from rounds_research.sources.openfda import OpenFda
from rounds_research.sources.pubmed import PubMed
from rounds_shared.settings import Settings

# An id is looked up in this order. PubMed is first, as the authority on retractions.
_SOURCES: dict[str, Callable[[Settings, Redis, str], Source]] = {
    "pubmed": PubMed,
    "europepmc": EuropePmc,
    "ctgov": ClinicalTrials,
    "openfda": OpenFda,
}


@asynccontextmanager
async def open_sources(
    settings: Settings, redis: Redis, prefix: str
) -> AsyncIterator[dict[str, Source]]:
    async with AsyncExitStack() as exits:
        yield {
            name: await exits.enter_async_context(aclosing(make(settings, redis, prefix)))
            for name, make in _SOURCES.items()
            if name in settings.sources
        }

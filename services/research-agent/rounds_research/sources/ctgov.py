"""ClinicalTrials.gov, through its API version 2."""

import re

from redis.asyncio import Redis

from rounds_contracts.records import Record
from rounds_research.sources.base import Found, Page, paged
from rounds_research.sources.ctgov_replies import read_page, read_results
from rounds_research.sources.endpoint import Endpoint
from rounds_research.sources.pace import Pace
from rounds_research.sources.query import Carried, Term, carry, has_tags
from rounds_shared.settings import Settings

# It publishes no limit; 50 requests a minute is often quoted.
GAP_MS, BURST = 1500, 10
# A whole study can take 500 kB, most of it results and sites.
_MODULES = (
    "Identification Status SponsorCollaborators Description Conditions Design ArmsInterventions "
    "Outcomes Eligibility"
)
REGISTRATION = ",".join([*(f"{name}Module" for name in _MODULES.split()), "HasResults"])
_OWN_SYNTAX = re.compile(r"\b(AREA|SEARCH|RANGE|EXPANSION|COVERAGE)\[")


class ClinicalTrials:
    def __init__(self, settings: Settings, redis: Redis, prefix: str) -> None:
        pace = Pace(redis, f"{prefix}:pace:ctgov", GAP_MS, BURST)
        self._endpoint = Endpoint(settings.ctgov_url, pace)

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def search(self, query: str, limit: int) -> Found:
        foreign = has_tags(query) and not _OWN_SYNTAX.search(query)
        carried = carry(query, _spell) if foreign else Carried(query)
        wanted = {
            "query.term": carried.query,
            "sort": "@relevance",
            "countTotal": "true",
            "pageSize": str(limit),
            "fields": REGISTRATION,
        }

        async def page(token: str | None) -> Page[Record]:
            return await self._endpoint.ask("/studies", {**wanted, "pageToken": token}, read_page)

        total, records = await paged(page, limit)
        return Found(total, records, carried.warnings("ClinicalTrials.gov"), sent=carried.query)

    async def look_up(self, cited: str) -> Record | None:
        if not cited.startswith("NCT"):
            return None
        none: Page[Record] = Page(0, [], None)
        path, fields = f"/studies/{cited}", {"fields": REGISTRATION}
        page = await self._endpoint.ask(path, fields, read_page, absent=none)
        return next((record for record in page.items if record.id == cited), None)

    async def full_text(self, record: Record) -> str | None:
        """A trial's posted results."""
        if not record.nct or record.has_results is False:
            return None
        path, fields = f"/studies/{record.nct}", {"fields": "NCTId,ResultsSection"}
        return await self._endpoint.ask(path, fields, read_results, absent="") or None


def _spell(term: Term) -> str | None:
    return None if term.is_own else term.quoted

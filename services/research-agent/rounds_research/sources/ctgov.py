"""ClinicalTrials.gov, through its API version 2."""

import re
from collections.abc import Sequence
from datetime import date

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
PAGE_SIZE = 200
# A whole study can take 500 kB, most of it results and sites.
_MODULES = (
    "Identification Status SponsorCollaborators Description Conditions Design ArmsInterventions "
    "Outcomes Eligibility"
)
REGISTRATION = ",".join(
    [*(f"{name}Module" for name in _MODULES.split()), "HasResults", "LocationCountry"]
)
_OWN_SYNTAX = re.compile(r"\b(AREA|SEARCH|RANGE|EXPANSION|COVERAGE)\[")


class ClinicalTrials:
    def __init__(self, settings: Settings, redis: Redis, prefix: str) -> None:
        pace = Pace(redis, f"{prefix}:pace:ctgov", GAP_MS, BURST)
        self._endpoint = Endpoint(settings.ctgov_url, pace)

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def search(self, query: str, limit: int, since: date | None = None) -> Found:
        foreign = has_tags(query) and not _OWN_SYNTAX.search(query)
        carried = carry(query, _spell) if foreign else Carried(query)
        wanted = {
            "query.term": carried.query,
            "sort": "@relevance",
            "countTotal": "true",
            "pageSize": str(min(limit, PAGE_SIZE)),
            "fields": REGISTRATION,
        }

        async def page(token: str | None) -> Page[Record]:
            return await self._endpoint.ask("/studies", {**wanted, "pageToken": token}, read_page)

        total, records = await paged(page, limit)
        return Found(total, records, carried.warnings("ClinicalTrials.gov"), sent=carried.query)

    async def look_up(self, ids: Sequence[str]) -> list[Record]:
        if not (ncts := [name for name in ids if re.fullmatch(r"NCT\d{8}", name)]):
            return []
        path, fields = f"/studies/{ncts[0]}", {"fields": REGISTRATION}
        if ncts[1:]:
            path = "/studies"
            fields |= {"filter.ids": ",".join(ncts), "pageSize": str(len(ncts))}
        none: Page[Record] = Page(0, [], None)
        return (await self._endpoint.ask(path, fields, read_page, absent=none)).items

    async def full_text(self, record: Record) -> str | None:
        """A trial's posted results."""
        if not record.nct or record.has_results is False:
            return None
        path, fields = f"/studies/{record.nct}", {"fields": "NCTId,ResultsSection"}
        return await self._endpoint.ask(path, fields, read_results, absent="") or None


def _spell(term: Term) -> str | None:
    return None if term.is_own else term.quoted

"""Europe PMC: PubMed's papers, preprints, and open-access full text."""

from collections.abc import Sequence
from datetime import date

from redis.asyncio import Redis

from rounds_contracts.records import Record
from rounds_research.sources.base import Found, Page, paged
from rounds_research.sources.endpoint import Endpoint
from rounds_research.sources.europepmc_replies import read_page
from rounds_research.sources.jats import read_full_text
from rounds_research.sources.pace import Pace
from rounds_research.sources.query import Carried, Term, carry, has_tags
from rounds_shared.settings import Settings

# Its limits are reported to be 10 requests a second and 500 a minute.
GAP_MS = 130
PAGE_SIZE = 200
_FIELDS = {"ti": "TITLE:", "title": "TITLE:", "tiab": "TITLE_ABS:", "title/abstract": "TITLE_ABS:"}


class EuropePmc:
    def __init__(self, settings: Settings, redis: Redis, prefix: str) -> None:
        pace = Pace(redis, f"{prefix}:pace:europepmc", GAP_MS)
        self._endpoint = Endpoint(settings.europepmc_url, pace)

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def search(self, query: str, limit: int, since: date | None = None) -> Found:
        # It answers PubMed's tags with no hits and no error.
        carried = carry(query, _spell) if has_tags(query) else Carried(query)
        sent = carried.query
        if since:
            sent = f"({sent}) AND FIRST_IDATE:[{since} TO 2999-12-31]"
        total, records = await self._find(sent, limit)
        return Found(total, records, carried.warnings("Europe PMC"), sent=sent)

    async def look_up(self, ids: Sequence[str]) -> list[Record]:
        queries = list(filter(None, map(_query_for, ids)))
        if not queries:
            return []
        # One DOI can be on several records.
        limit = 3 * len(queries)
        query = " OR ".join(f"({one})" for one in queries) if queries[1:] else queries[0]
        return (await self._find(query, limit))[1]

    async def full_text(self, record: Record) -> str | None:
        if not record.pmcid:
            return None
        path = f"/{record.pmcid}/fullTextXML"
        return await self._endpoint.ask(path, {}, read_full_text, absent="") or None

    async def _find(self, query: str, limit: int) -> tuple[int, list[Record]]:
        wanted = {
            "query": query,
            "format": "json",
            "resultType": "core",
            "pageSize": str(min(limit, PAGE_SIZE)),
        }

        async def page(cursor: str | None) -> Page[Record]:
            fields = wanted | {"cursorMark": cursor or "*"}
            return await self._endpoint.ask("/search", fields, read_page, post_to="/searchPOST")

        return await paged(page, limit)


def _query_for(cited: str) -> str | None:
    kind, _, name = cited.partition(":")
    queries = {"PMID": f"EXT_ID:{name} AND SRC:MED", "DOI": f'DOI:"{name}"'}
    return f"PMCID:{cited}" if cited.startswith("PMC") else queries.get(kind)


def _spell(term: Term) -> str:
    if term.is_own:
        return term.text
    # A wildcard works only outside quotation marks.
    truncated = term.text.endswith("*") and term.text[:-1].isalnum()
    return _FIELDS.get((term.tag or "").lower(), "") + (term.text if truncated else term.quoted)

"""PubMed, through NCBI's E-utilities."""

from collections.abc import Sequence
from datetime import date

from redis.asyncio import Redis

from rounds_contracts.records import Record
from rounds_research.sources.base import Found, Page, paged
from rounds_research.sources.endpoint import Endpoint
from rounds_research.sources.pace import Pace
from rounds_research.sources.pubmed_replies import Hits, read_records, read_search
from rounds_shared.settings import Settings

# NCBI allows 3 requests a second, or 10 with a key. The margin absorbs uneven network delay.
GAP_MS, GAP_WITH_KEY_MS = 380, 115
FETCH_SIZE = 200
SEARCH, FETCH = "/esearch.fcgi", "/efetch.fcgi"


class PubMed:
    def __init__(self, settings: Settings, redis: Redis, prefix: str) -> None:
        key = settings.pubmed_key.get_secret_value() if settings.pubmed_key else None
        pace = Pace(redis, f"{prefix}:pace:pubmed", GAP_WITH_KEY_MS if key else GAP_MS)
        self._endpoint = Endpoint(settings.pubmed_url, pace, key)
        self._always = {"db": "pubmed", "tool": "rounds", "email": settings.pubmed_email}

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def search(self, query: str, limit: int, since: date | None = None) -> Found:
        """The query is sent unchanged."""
        if since:
            # The day a record was added. [edat] is set back for one that was added late.
            query = f'({query}) AND ("{since:%Y/%m/%d}"[crdt] : "3000"[crdt])'
        wanted = {"term": query, "retmax": str(limit), "sort": "relevance", "retmode": "json"}
        replies: list[Hits] = []

        async def page(start: str | None) -> Page[str]:
            fields = self._always | wanted | {"retstart": start}
            replies.append(
                hits := await self._endpoint.ask(SEARCH, fields, read_search, post_to=SEARCH)
            )
            end = int(start or 0) + len(hits.pmids)
            return Page(hits.total, hits.pmids, str(end) if end < hits.total else None)

        total, pmids = await paged(page, limit)
        starts = range(0, len(pmids), FETCH_SIZE)
        records = [r for at in starts for r in await self.fetch(pmids[at : at + FETCH_SIZE])]
        warnings = []
        if dropped := ", ".join(replies[0].dropped)[:300]:
            warnings.append(f"PubMed dropped search terms that it does not know: {dropped}.")
        if missing := len(pmids) - len(records):
            warnings.append(f"PubMed listed {len(pmids)} records but did not send {missing}.")
        return Found(total, records, warnings, replies[0].translation, partial=bool(missing))

    async def look_up(self, ids: Sequence[str]) -> list[Record]:
        named = (name.removeprefix("PMID:") for name in ids if name.startswith("PMID:"))
        return await self.fetch([pmid for pmid in named if pmid.isdecimal()])

    async def full_text(self, record: Record) -> None:
        """PubMed has none."""

    async def fetch(self, pmids: list[str]) -> list[Record]:
        """In the order asked for. PubMed leaves out an id that it does not know."""
        if not pmids:
            return []
        fields = self._always | {"id": ",".join(pmids), "retmode": "xml"}
        # efetch also answers 400 to a passing fault of its own.
        records = await self._endpoint.ask(
            FETCH, fields, read_records, post_to=FETCH, also_retry=[400]
        )
        by_pmid = {record.pmid: record for record in records}
        return [by_pmid[pmid] for pmid in pmids if pmid in by_pmid]

"""PubMed, through NCBI's E-utilities."""

import asyncio
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlencode

import aiohttp
from redis.asyncio import Redis

from rounds_contracts.records import Record
from rounds_research.sources.base import Found
from rounds_research.sources.pace import Pace
from rounds_research.sources.pubmed_replies import read_records, read_search
from rounds_shared.http import open_session
from rounds_shared.retry import OutsideError, retry_after, retrying
from rounds_shared.settings import Settings

T = TypeVar("T")

# NCBI allows 3 requests a second, or 10 with a key. The margin absorbs uneven network delay.
GAP_MS, GAP_WITH_KEY_MS = 380, 115
LONGEST_GET_CHARS = 1000
TRIES = 3


class PubMed:
    def __init__(self, settings: Settings, redis: Redis, prefix: str) -> None:
        self._url = settings.pubmed_url
        self._key = settings.pubmed_key.get_secret_value() if settings.pubmed_key else None
        identity = {"tool": "rounds", "email": settings.pubmed_email, "api_key": self._key}
        self._always = {"db": "pubmed"} | {name: v for name, v in identity.items() if v}
        self._pace = Pace(redis, f"{prefix}:pace:pubmed", GAP_WITH_KEY_MS if self._key else GAP_MS)
        self._session = open_session(self._url, aiohttp.ClientTimeout(total=15, connect=4))

    async def aclose(self) -> None:
        await self._session.close()

    async def search(self, query: str, limit: int) -> Found:
        wanted = {"term": query, "retmax": str(limit), "sort": "relevance", "retmode": "json"}
        hits = await self._ask("esearch", wanted, read_search)
        pmids = list(dict.fromkeys(hits.pmids))[:limit]
        records = await self.fetch(pmids)
        warnings = []
        if hits.dropped:
            terms = ", ".join(hits.dropped)[:300]
            warnings.append(f"PubMed dropped search terms that it does not know: {terms}.")
        if missing := len(pmids) - len(records):
            warnings.append(f"PubMed listed {len(pmids)} records but did not send {missing}.")
        return Found(hits.total, records, warnings, hits.translation)

    async def fetch(self, pmids: list[str]) -> list[Record]:
        """In the order asked for. PubMed leaves out an id that it does not know."""
        if not pmids:
            return []
        records = await self._ask("efetch", {"id": ",".join(pmids), "retmode": "xml"}, read_records)
        by_pmid = {record.pmid: record for record in records}
        return [by_pmid[pmid] for pmid in pmids if pmid in by_pmid]

    async def _ask(self, utility: str, wanted: dict[str, str], read: Callable[[bytes], T]) -> T:
        async def attempt() -> T:
            await self._pace.wait()
            return await asyncio.to_thread(read, await self._send(utility, self._always | wanted))

        try:
            return await retrying(attempt, tries=TRIES, longest_wait=10)
        except OutsideError as error:
            if self._key and self._key in str(error):
                raise OutsideError(str(error).replace(self._key, "[key]")) from None
            raise

    async def _send(self, utility: str, fields: dict[str, str]) -> bytes:
        url = f"{self._url}/{utility}.fcgi"
        if len(urlencode(fields)) > LONGEST_GET_CHARS:
            request = self._session.post(url, data=fields, allow_redirects=False)
        else:
            request = self._session.get(url, params=fields, allow_redirects=False)
        # aiohttp's own messages can quote the URL, which holds the key and the question.
        try:
            async with request as response:
                if (status := response.status) == 200:
                    return await response.read()
                # efetch also answers 400 to a passing fault of its own.
                passing = status == 429 or status >= 500 or (status, utility) == (400, "efetch")
                wait = retry_after(response.headers.get("Retry-After"))
                raise OutsideError(f"it answered HTTP {status}", passing=passing, retry_after=wait)
        except TimeoutError:
            raise OutsideError("it did not answer in time", passing=True) from None
        except aiohttp.ClientConnectorError:
            raise OutsideError("it could not be reached", passing=True) from None
        except aiohttp.ClientError:
            raise OutsideError("the connection broke", passing=True) from None

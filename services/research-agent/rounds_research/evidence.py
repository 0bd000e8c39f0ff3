"""Searching, reading and citing across the library and the outside sources."""

import asyncio
import itertools
from collections.abc import Sequence

from rounds_contracts import limits
from rounds_contracts.checks import Reviewed
from rounds_contracts.citations import find_ids
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import BrowseLibrary, Record, Results, Search, SourceOutcome
from rounds_research.citations import checker
from rounds_research.citations.ledger import Ledger
from rounds_research.library.library import Library
from rounds_research.records import conflict, match_keys, merged
from rounds_research.sources.base import Found
from rounds_research.sources.pubmed import PubMed
from rounds_shared.retry import OutsideError

LABELS = {"library": "The library", "pubmed": "PubMed"}
SOURCE_SECONDS = limits.SEARCH_SECONDS - 5


class Evidence:
    def __init__(
        self, enabled: Sequence[str], library: Library, pubmed: PubMed, ledger: Ledger
    ) -> None:
        self._enabled, self._library, self._pubmed, self._ledger = enabled, library, pubmed, ledger

    async def search(self, search: Search) -> Results:
        """One source's failure is a warning; the others carry on."""
        names = self._chosen(search.sources)
        outcomes = await asyncio.gather(*(self._search_one(name, search) for name in names))
        finds = [found for _, found in outcomes]
        records = _interleaved([found.records for found in finds])
        repeats = sum(len(found.records) for found in finds) - len(records)
        return Results(
            total=sum(found.total for found in finds) - repeats,
            records=records[: search.limit],
            warnings=[warning for found in finds for warning in found.warnings],
            searched=[outcome for outcome, _ in outcomes],
        )

    async def browse(self, wanted: BrowseLibrary) -> Results:
        found = await self._library.browse(wanted.workspace, wanted.query, wanted.limit)
        records = await self._updated(wanted.workspace, found.records)
        return Results(total=found.total, records=records, warnings=found.warnings)

    async def read(self, workspace: str, cited: str) -> Record:
        """A record that the workspace has, or else one that PubMed has under this PMID."""
        ids = find_ids(f"PMID:{cited}" if cited.strip().isdigit() else cited)[:1]
        if not ids:
            message = "Not a source id. Give one as search_sources does, such as PMID:10449429."
            raise RoundsError(Code.INVALID_REQUEST, message)
        if known := await self.find(workspace, ids):
            return known[ids[0]]
        if ids[0].startswith("PMID:") and "pubmed" in self._enabled:
            try:
                fetched = await self._pubmed.fetch([ids[0].removeprefix("PMID:")])
            except OutsideError as error:
                message = f"PubMed failed ({error}), so {ids[0]} could not be read."
                raise RoundsError(Code.UNAVAILABLE, message) from error
            await self._ledger.enter(workspace, fetched)
            if fetched:
                return fetched[0]
        raise RoundsError.not_found("Source", ids[0])

    async def find(self, workspace: str, ids: Sequence[str]) -> dict[str, Record]:
        """Those that were retrieved or imported in the workspace."""
        imported = await self._library.find(workspace, ids)
        updated = await self._updated(workspace, list(imported.values()))
        retrieved = await self._ledger.find(workspace, [i for i in ids if i not in imported])
        return retrieved | dict(zip(imported, updated, strict=True))

    async def review(self, workspace: str, text: str) -> Reviewed:
        return await checker.reviewed(self.find, workspace, text)

    async def look_up_unknown(self, ids: Sequence[str]) -> dict[str, Record]:
        """For checking anyone's text. What is found stays out of the ledger."""
        pmids = [name[5:] for name in ids if name.startswith("PMID:") and name[5:].isdecimal()]
        fetched = await self._pubmed.fetch(pmids) if "pubmed" in self._enabled else []
        return {record.id: record for record in fetched}

    def _chosen(self, asked: Sequence[str] | None) -> list[str]:
        names = list(dict.fromkeys(name.strip().lower() for name in asked or self._enabled))
        if unknown := [name[:40] for name in names if name not in self._enabled]:
            message = f"No such source is on: {unknown[0]}. Use {', '.join(self._enabled)}."
            raise RoundsError(Code.INVALID_REQUEST, message, "sources")
        return names

    async def _search_one(self, name: str, search: Search) -> tuple[SourceOutcome, Found]:
        try:
            async with asyncio.timeout(SOURCE_SECONDS):
                found = await self._ask(name, search)
        except (OutsideError, RoundsError, TimeoutError) as error:
            why = str(error) or "it did not answer in time"
            warning = f"{LABELS[name]} search failed ({why}), so its results are missing."
            return SourceOutcome(source=name, status="failed"), Found(0, [], [warning])
        outcome = SourceOutcome(
            source=name,
            status="ok",
            total=found.total,
            read=len(found.records),
            translation=found.translation,
        )
        return outcome, found

    async def _ask(self, name: str, search: Search) -> Found:
        if name == "library":
            found = await self._library.search(search.workspace, search.query, search.limit)
            return Found(found.total, await self._updated(search.workspace, found.records))
        found = await self._pubmed.search(search.query, search.limit)
        await self._ledger.enter(search.workspace, found.records)
        return found

    async def _updated(self, workspace: str, imported: list[Record]) -> list[Record]:
        """An export is a snapshot. A source may since have told of a retraction."""
        newer = await self._ledger.find(workspace, [record.id for record in imported])
        return [merged(newer[r.id], r) if r.id in newer else r for r in imported]


def _interleaved(rankings: list[list[Record]]) -> list[Record]:
    """Each source's best, then each one's second best, and so on. One work appears once."""
    records: list[Record] = []
    places: dict[str, int] = {}
    for record in filter(None, itertools.chain(*itertools.zip_longest(*rankings))):
        keys = match_keys(record)
        same = (places[key] for key in keys if key in places)
        place = next((p for p in same if not conflict(records[p], record)), len(records))
        if place == len(records):
            records.append(record)
        else:
            records[place] = merged(records[place], record)
        places.update(dict.fromkeys(keys, place))
    return records

"""Searching, reading and citing across the library and the outside sources."""

import asyncio
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from rounds_contracts.checks import Reviewed
from rounds_contracts.citations import find_ids
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import (
    SOURCE_NAMES,
    BrowseLibrary,
    FindSource,
    Record,
    Results,
    Search,
    SourceOutcome,
)
from rounds_research.citations import checker
from rounds_research.citations.ledger import Ledger
from rounds_research.library.library import Library
from rounds_research.records import all_ids, with_full_text
from rounds_research.reports.closing import closing, without_closing
from rounds_research.sources.base import Found, Source
from rounds_research.sources.fusion import fused, united
from rounds_research.studies import described
from rounds_shared.retry import OutsideError

# Long enough for a second try after a request that hung, and within `limits.SEARCH_SECONDS`.
SOURCE_SECONDS = 25
# Labels are long, and one drug has a label from each of its makers.
LABELS_BESIDE_OTHERS = 10


class Evidence:
    def __init__(
        self,
        enabled: Sequence[str],
        library: Library,
        sources: Mapping[str, Source],
        ledger: Ledger,
    ) -> None:
        self._enabled, self._library = enabled, library
        self._sources, self._ledger = sources, ledger

    async def search(self, search: Search) -> Results:
        """One source's failure is a warning; the others carry on."""
        names = self._chosen(search.sources)
        asks = (self._search_one(name, search, alone=len(names) == 1) for name in names)
        outcomes, finds = zip(*await asyncio.gather(*asks), strict=True)
        rankings = {name: found.records for name, found in zip(names, finds, strict=True)}
        ranked = await asyncio.to_thread(fused, search.query, list(rankings.values()))
        shown = await self._entered(search.workspace, ranked[: search.limit], rankings)
        repeats = sum(map(len, rankings.values())) - len(ranked)
        return Results(
            total=sum(found.total for found in finds) - repeats,
            records=[described(record) for record in shown],
            warnings=[warning for found in finds for warning in found.warnings],
            searched=list(outcomes),
        )

    async def browse(self, wanted: BrowseLibrary) -> Results:
        found = await self._library.browse(wanted.workspace, wanted.query, wanted.limit)
        records = await self._ledger.updated(wanted.workspace, found.records)
        records = [described(record) for record in records]
        return Results(total=found.total, records=records, warnings=found.warnings)

    async def stored(self, wanted: FindSource) -> Record:
        for record in (await self.find(wanted.workspace, find_ids(wanted.id)[:1])).values():
            return described(record)
        raise RoundsError.not_found("Source", wanted.id)

    async def read(self, workspace: str, cited: str) -> Record:
        """A record that the workspace has, or else one that a source has under this id."""
        ids = find_ids(f"PMID:{cited}" if cited.strip().isdigit() else cited)[:1]
        if not ids:
            message = "Not a source id. Give one as search_sources does, such as PMID:10449429."
            raise RoundsError(Code.INVALID_REQUEST, message)
        if known := await self.find(workspace, ids):
            return known[ids[0]]
        try:
            record = (await self.look_up_unknown(ids)).get(ids[0])
        except OutsideError as error:
            raise RoundsError(
                Code.UNAVAILABLE, f"{error}, so {ids[0]} could not be read."
            ) from error
        if not record:
            raise RoundsError.not_found("Source", ids[0])
        await self._ledger.enter(workspace, [record])
        return (await self._ledger.find(workspace, [record.id]))[record.id]

    async def look_up_unknown(self, ids: Sequence[str]) -> dict[str, Record]:
        """Each from the first source that has it. What is found stays out of the ledger.

        Raises `OutsideError` if an id is missing that a failed source might have had.
        """
        found: dict[str, Record] = {}
        failures = []
        for name, source in self._sources.items():
            missing = [cited for cited in ids if cited not in found]
            try:
                records = await source.look_up(missing)
            except OutsideError as error:
                failures.append(f"{SOURCE_NAMES[name]} failed ({error})")
            else:
                found |= {i: r for r in reversed(records) for i in all_ids(r) if i in missing}
        if failures and found.keys() != set(ids):
            raise OutsideError(" and ".join(failures))
        return found

    async def in_full(self, workspace: str, record: Record) -> Record:
        """With its full text, or a trial's posted results, if a source gives them."""
        for name, source in self._sources.items() if record.full_text_at is None else ():
            try:
                text = await source.full_text(record)
            except OutsideError as error:
                message = (
                    f"{SOURCE_NAMES[name]} failed ({error}), so {record.id} was not read in full."
                )
                raise RoundsError(Code.UNAVAILABLE, message) from error
            if text:
                await self._ledger.keep_full_text(workspace, record, text)
                return with_full_text(record, text)
        return record

    async def enter(self, workspace: str, records: Sequence[Record]) -> None:
        """For records that were retrieved by other means than a search."""
        await self._ledger.enter(workspace, records)

    async def note_reading(self, workspace: str, record: Record, start: int, end: int) -> None:
        await self._ledger.note_reading(workspace, record, start, end)

    async def find(self, workspace: str, ids: Sequence[str]) -> dict[str, Record]:
        """Those that were retrieved or imported in the workspace."""
        imported = await self._library.find(workspace, ids)
        updated = await self._ledger.updated(workspace, list(imported.values()))
        retrieved = await self._ledger.find(workspace, [i for i in ids if i not in imported])
        return retrieved | dict(zip(imported, updated, strict=True))

    async def cited_in(self, workspace: str, text: str) -> list[Record]:
        """The stored records that a text cites, once each, in the order of their first mention."""
        ids = find_ids(without_closing(text))
        known = await self.find(workspace, ids)
        return list({known[name].id: known[name] for name in ids if name in known}.values())

    async def closed(self, workspace: str, report: str, searches: Sequence[SourceOutcome]) -> str:
        """The report, ending with a fresh account of its evidence and of these searches."""
        text = without_closing(report)
        if not (cited := await self.cited_in(workspace, text)) and not searches:
            return text
        return f"{text.rstrip()}\n\n{await asyncio.to_thread(closing, cited, searches)}"

    async def review(self, workspace: str, text: str) -> Reviewed:
        return await checker.reviewed(self.find, workspace, text)

    def _chosen(self, asked: Sequence[str] | None) -> list[str]:
        names = list(dict.fromkeys(name.strip().lower() for name in asked or self._enabled))
        if unknown := [name[:40] for name in names if name not in self._enabled]:
            message = f"No such source is on: {unknown[0]}. Use {', '.join(self._enabled)}."
            raise RoundsError(Code.INVALID_REQUEST, message, "sources")
        return names

    async def _search_one(
        self, name: str, search: Search, *, alone: bool
    ) -> tuple[SourceOutcome, Found]:
        began = SourceOutcome(
            source=name, status="failed", query=search.query, at=datetime.now(UTC)
        )
        capped = name == "openfda" and not alone
        limit = min(search.limit, LABELS_BESIDE_OTHERS) if capped else search.limit
        try:
            async with asyncio.timeout(SOURCE_SECONDS):
                found = await self._ask(name, search, limit)
        except (OutsideError, RoundsError, TimeoutError, sqlite3.Error) as error:
            why = str(error) or "it did not answer in time"
            label = "The library" if name == "library" else SOURCE_NAMES[name]
            return began, Found(
                0, [], [f"{label} search failed ({why}), so its results are missing."]
            )
        outcome = {
            "status": "ok",
            "query": found.sent or search.query,
            "translation": found.translation,
            "total": found.total,
            "read": len(found.records),
        }
        return began.model_copy(update=outcome), found

    async def _ask(self, name: str, search: Search, limit: int) -> Found:
        if name != "library":
            return await self._sources[name].search(search.query, limit)
        found = await self._library.search(search.workspace, search.query, limit)
        return replace(found, records=await self._ledger.updated(search.workspace, found.records))

    async def _entered(
        self, workspace: str, shown: list[Record], rankings: Mapping[str, list[Record]]
    ) -> list[Record]:
        """What was cut from the results was never seen, but news of a retraction is kept."""
        ids = {name for record in shown for name in all_ids(record)}
        sent = united([rankings[name] for name in self._sources if name in rankings])
        kept = [record for record in sent if record.retracted or ids.intersection(all_ids(record))]
        await self._ledger.enter(workspace, kept)
        await self._ledger.date(workspace, shown)
        return await self._ledger.marked(workspace, shown)

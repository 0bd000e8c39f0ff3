"""An agent's references and reports, for use outside Rounds."""

import asyncio
from datetime import date

from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import Export, Exported, Record
from rounds_research.evidence import Evidence
from rounds_research.files.shelf import Shelf
from rounds_research.registry import Registry
from rounds_research.reports import references
from rounds_research.reports.finishing import is_markdown
from rounds_research.reports.page import as_html
from rounds_research.reports.searches import searches_of

USUAL_REPORT = "reports/findings.md"
_WRITERS = {"ris": references.as_ris, "bibtex": references.as_bibtex, "csv": references.as_csv}


class Exports:
    def __init__(self, registry: Registry, evidence: Evidence) -> None:
        self._registry, self._evidence = registry, evidence

    async def make(self, wanted: Export) -> Exported:
        shelf = await self._registry.own_shelf(wanted)
        paths = [wanted.path] if wanted.path else [file.path for file in await shelf.latest()]
        if wanted.format == "html":
            if wanted.since:
                message = "since applies to references, not to the HTML report."
                raise RoundsError(Code.INVALID_REQUEST, message, "since")
            return Exported(content=await self._page(shelf, wanted.path or _report_among(paths)))
        cited: dict[str, Record] = {}
        for path in paths:
            text = (await shelf.read(path)).content
            cited |= {r.id: r for r in await self._evidence.cited_in(wanted.workspace, text)}
        records = [record for record in cited.values() if _is_new(record, wanted.since)]
        return Exported(content=await asyncio.to_thread(_WRITERS[wanted.format], records))

    async def _page(self, shelf: Shelf, path: str) -> str:
        """The closing part is built anew, so it shows a retraction that came after the report."""
        text = (await shelf.read(path)).content
        report = await self._evidence.closed(shelf.workspace, text, await searches_of(shelf))
        cited = await self._evidence.cited_in(shelf.workspace, text)
        return await asyncio.to_thread(as_html, report, f"{shelf.agent}: {path}", cited)


def _report_among(paths: list[str]) -> str:
    reports = [path for path in paths if is_markdown(path)]
    if USUAL_REPORT in reports:
        return USUAL_REPORT
    if not reports:
        raise RoundsError(Code.NOT_FOUND, "This agent has not written a Markdown report yet.")
    if reports[1:]:
        message = f"Name one of this agent's reports: {', '.join(reports[:20])}."
        raise RoundsError(Code.INVALID_REQUEST, message, "path")
    return reports[0]


def _is_new(record: Record, since: date | None) -> bool:
    """An imported record that was cited without being retrieved has no date, and is kept."""
    return not since or not record.retrieved or record.retrieved.date() >= since

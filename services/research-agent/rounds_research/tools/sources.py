"""The tools for finding and reading sources."""

import re
from typing import Any

from pydantic import Field

from rounds_contracts import limits
from rounds_contracts.base import SearchQuery
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import Record, Search, SourceOutcome
from rounds_contracts.turns import Trace
from rounds_research.evidence import Evidence
from rounds_research.records import parts
from rounds_research.reports.searches import SEARCHES, Searched
from rounds_research.studies import described
from rounds_research.tools.paging import page
from rounds_shared.runtime import changes
from rounds_shared.runtime.tools import Arguments, Call, Outcome, Tool, as_json

PREVIEW_CHARS = 500
SHORT_CHARS = 300
MOST_AUTHORS = 6
MOST_SECTIONS = 40
MOST_NOTICES = 5
# A model often reads several sources in one reply.
PAGES_AT_ONCE = 4
SMALLEST_PAGE_CHARS = 20_000
_LISTED = {"id", "year", "journal", "source", "design", "retracted", "preprint", "open_access"}
_LISTED |= {"status", "enrollment", "has_results"}
_SECTION = re.compile(r"^([A-Z0-9][^a-z:/\n]{1,80}?)(?: / [^a-z\n]*?)?: ", re.MULTILINE)


class SearchSources(Arguments):
    """Search the user's library and the literature. Gives each record's id, title, study type and
    the start of its abstract, and says which sources failed. europepmc adds preprints, ctgov has
    registered trials, and openfda finds labels and approvals only by drug name or indication."""

    query: SearchQuery = Field(
        description="A few key terms. AND, OR, NOT and PubMed's [tags] work. To use another "
        "source's own syntax, name only that source."
    )
    sources: list[str] | None = Field(None, description="Leave out to search them all")
    limit: int = Field(10, ge=1, le=limits.SEARCH_RESULTS, description="At most 100")

    def step(self) -> str:
        return f"Searching for {self.query[:200]}"

    def lane(self) -> str:
        return f"search {self.query} {self.sources}"


class ReadSource(Arguments):
    """Read a record: its abstract, then any open full text or posted trial results; or a drug
    label, or a document in the library. A long text comes in pages, with its sections' offsets."""

    id: str = Field(description="As search_sources gives it, such as PMID:10449429")
    offset: int = Field(0, ge=0, description="Where to go on in a long document")
    abstract_only: bool = Field(False, description="Leave out a paper's full text")

    def step(self) -> str:
        return f"Reading {self.id[:200]}"

    def lane(self) -> str:
        return f"read {self.id}"


def source_tools(evidence: Evidence, page_chars: int) -> list[Tool[Any]]:
    size = max(page_chars // PAGES_AT_ONCE, SMALLEST_PAGE_CHARS)

    async def search(arguments: SearchSources, call: Call) -> Outcome:
        results = await evidence.search(Search(workspace=call.workspace, **dict(arguments)))
        preview = min(PREVIEW_CHARS, size // (len(results.records) or 1))
        shown = {
            "warnings": results.warnings,
            "searched": [_outcome(source, arguments.query) for source in results.searched],
            "total": results.total,
            "records": [_listed(record, preview) for record in results.records],
        }
        return Outcome(
            as_json(shown),
            is_error=all(source.status == "failed" for source in results.searched),
            trace=Trace(warnings=results.warnings),
            changes=[changes.put(SEARCHES, call.key, Searched(sources=results.searched))],
        )

    async def read(arguments: ReadSource, call: Call) -> Outcome:
        try:
            record = await evidence.read(call.workspace, arguments.id)
        except RoundsError as error:
            if error.code != Code.UNAVAILABLE:
                raise
            return Outcome(str(error), is_error=True, trace=Trace(warnings=[str(error)]))
        warnings = []
        if arguments.abstract_only and record.full_text_at:
            record = record.model_copy(update={"abstract": parts(record)[0], "full_text_at": None})
        elif not arguments.abstract_only:
            try:
                record = await evidence.in_full(call.workspace, record)
            except RoundsError as error:
                warnings.append(str(error))
        start = arguments.offset
        await evidence.note_reading(call.workspace, record, start, start + size)
        shown = _page_of(record, start, size) | ({"warnings": warnings} if warnings else {})
        return Outcome(as_json(shown), trace=Trace(warnings=warnings))

    return [Tool("search_sources", SearchSources, search), Tool("read_source", ReadSource, read)]


def _cut(text: str, chars: int) -> str:
    return text[:chars] + "…" * (len(text) > chars)


def _outcome(source: SourceOutcome, asked: str) -> dict[str, Any]:
    shown = source.model_dump(exclude_none=True, exclude={"at", "query", "translation"})
    if source.query and source.query != asked:
        shown["query"] = _cut(source.query, SHORT_CHARS)
    if source.translation:
        shown["translation"] = _cut(source.translation, 5 * SHORT_CHARS)
    return shown


def _listed(record: Record, preview: int) -> dict[str, Any]:
    shown = record.model_dump(include=_LISTED, exclude_defaults=True)
    if record.notices:
        shown["notices"] = [notice.model_dump() for notice in record.notices[:MOST_NOTICES]]
    texts = {"title": _cut(record.title, SHORT_CHARS), "abstract": _cut(record.abstract, preview)}
    return shown | texts


def _page_of(record: Record, offset: int, size: int) -> dict[str, Any]:
    hidden = {"abstract", "retrieved", "read", "full_text_at"}
    shown = described(record).model_dump(exclude_defaults=True, exclude=hidden)
    shown["title"] = _cut(record.title, 5 * SHORT_CHARS)
    shown["authors"] = record.authors[:MOST_AUTHORS]
    shown["holds"] = "no full text" if record.full_text_at is None else "full text"
    if len(record.abstract) > size and not offset:
        sections: dict[str, int] = {}
        for label in _SECTION.finditer(record.abstract):
            sections.setdefault(label[1], label.start())
        shown["sections"] = dict(list(sections.items())[:MOST_SECTIONS])
    return shown | {"abstract": page(record.abstract, offset, size)}

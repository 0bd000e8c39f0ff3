"""The tools for finding and reading sources."""

from typing import Any

from pydantic import Field

from rounds_contracts import limits
from rounds_contracts.base import SearchQuery
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import Record, Search
from rounds_contracts.turns import Trace
from rounds_research.evidence import Evidence
from rounds_research.tools.paging import page
from rounds_shared.runtime.tools import Arguments, Call, Outcome, Tool, as_json

PREVIEW_CHARS = 500
MOST_AUTHORS = 6
_LISTED = {"id", "title", "year", "journal", "retracted", "publication_types", "notices", "source"}


class SearchSources(Arguments):
    """Search the user's library and the literature. Gives each record's id, title and the start
    of its abstract, and says which sources failed."""

    query: SearchQuery = Field(description="A few key terms. PubMed's AND, OR and [tags] work.")
    sources: list[str] | None = Field(None, description="Leave out to search them all")
    limit: int = Field(10, ge=1, le=limits.SEARCH_RESULTS, description="At most 100")

    def step(self) -> str:
        return f"Searching for {self.query[:200]}"

    def lane(self) -> str:
        return f"search {self.query} {self.sources}"


class ReadSource(Arguments):
    """Read a record's whole abstract, or the whole of a document in the library."""

    id: str = Field(description="As search_sources gives it, such as PMID:10449429")
    offset: int = Field(0, ge=0, description="Where to go on in a long document")

    def step(self) -> str:
        return f"Reading {self.id[:200]}"

    def lane(self) -> str:
        return f"read {self.id}"


def source_tools(evidence: Evidence, page_chars: int) -> list[Tool[Any]]:
    async def search(arguments: SearchSources, call: Call) -> Outcome:
        results = await evidence.search(Search(workspace=call.workspace, **dict(arguments)))
        shown = {
            "warnings": results.warnings,
            "searched": [source.model_dump(exclude_none=True) for source in results.searched],
            "total": results.total,
            "records": [_listed(record) for record in results.records],
        }
        failed = all(source.status == "failed" for source in results.searched)
        return Outcome(as_json(shown), is_error=failed, trace=Trace(warnings=results.warnings))

    async def read(arguments: ReadSource, call: Call) -> Outcome:
        try:
            record = await evidence.read(call.workspace, arguments.id)
        except RoundsError as error:
            if error.code != Code.UNAVAILABLE:
                raise
            return Outcome(str(error), is_error=True, trace=Trace(warnings=[str(error)]))
        shown = record.model_dump(exclude_defaults=True, exclude={"abstract"}) | {
            "authors": record.authors[:MOST_AUTHORS],
            "abstract": page(record.abstract, arguments.offset, page_chars),
        }
        return Outcome(as_json(shown))

    return [Tool("search_sources", SearchSources, search), Tool("read_source", ReadSource, read)]


def _listed(record: Record) -> dict[str, Any]:
    more = "…" if len(record.abstract) > PREVIEW_CHARS else ""
    preview = record.abstract[:PREVIEW_CHARS] + more
    return record.model_dump(include=_LISTED, exclude_defaults=True) | {"abstract": preview}

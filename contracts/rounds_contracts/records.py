"""Papers and documents, and searching, importing and citing them."""

from typing import Literal

from pydantic import Field

from rounds_contracts import limits
from rounds_contracts.agents import InWorkspace
from rounds_contracts.base import Frozen, SearchQuery


class Reference(Frozen):
    id: str = Field(description="As cited: PMID:10449429, NCT04280705, PMC…, DOI:… or DOC:…")
    title: str
    year: int | None = None
    journal: str | None = None
    url: str | None = None
    retracted: bool = False


class Notice(Frozen):
    """A later publication about this one, or the reverse, by PubMed's name: `ErratumIn`, …"""

    type: str
    pmid: str | None = None


class Record(Reference):
    abstract: str = ""
    authors: list[str] = []
    pmid: str | None = None
    pmcid: str | None = None
    doi: str | None = None
    nct: str | None = None
    publication_types: list[str] = []
    notices: list[Notice] = []
    source: str


class Search(InWorkspace):
    query: SearchQuery
    sources: list[str] | None = None
    limit: int = Field(10, ge=1, le=limits.SEARCH_RESULTS)


class BrowseLibrary(InWorkspace):
    query: SearchQuery | None = None
    limit: int = Field(10, ge=1, le=limits.SEARCH_RESULTS)


class SourceOutcome(Frozen):
    source: str
    status: Literal["ok", "failed"]
    total: int | None = None
    read: int = 0
    translation: str | None = Field(None, description="The query as the source understood it")


class Results(Frozen):
    total: int
    records: list[Record]
    warnings: list[str] = []
    searched: list[SourceOutcome] = []


class ImportFile(InWorkspace):
    """Safe to send again until the reply holds a report."""

    parcel: str = Field(pattern=r"^[0-9a-f]{32}$", description="The upload, in the file store")
    filename: str = Field(max_length=255)


class Skipped(Frozen):
    where: str
    reason: str


class ImportReport(Frozen):
    added: int
    duplicates: int
    skipped: list[Skipped]


class ImportProgress(Frozen):
    report: ImportReport | None = None

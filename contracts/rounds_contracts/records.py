"""Papers and documents, and searching, importing and citing them."""

from datetime import date, datetime
from typing import Literal

from pydantic import Field

from rounds_contracts import limits
from rounds_contracts.agents import AgentRef, InWorkspace
from rounds_contracts.base import Frozen, SearchQuery

SOURCE_NAMES = {
    "library": "the library",
    "pubmed": "PubMed",
    "europepmc": "Europe PMC",
    "ctgov": "ClinicalTrials.gov",
    "openfda": "openFDA",
}
Reading = Literal["abstract", "part of the full text", "full text"]
ExportFormat = Literal["ris", "bibtex", "csv", "html"]


class Reference(Frozen):
    id: str = Field(description="As cited: PMID:10449429, NCT…, PMC…, DOI:…, FDA:… or DOC:…")
    title: str
    year: int | None = None
    journal: str | None = None
    url: str | None = None
    retracted: bool = False
    preprint: bool = False


class Notice(Frozen):
    """A later publication about this one, or the reverse, by PubMed's name: `ErratumIn`, …"""

    type: str
    pmid: str | None = None


class Record(Reference):
    abstract: str = Field("", description="All its text so far; sections are `LABEL: text` lines")
    full_text_at: int | None = Field(None, description="Where in `abstract` the full text starts")
    authors: list[str] = []
    volume: str | None = None
    issue: str | None = None
    pages: str | None = None
    pmid: str | None = None
    pmcid: str | None = None
    doi: str | None = None
    nct: str | None = None
    fda: str | None = Field(None, description="A label's set id, or an application's number")
    publication_types: list[str] = []
    notices: list[Notice] = []
    source: str
    design: str | None = Field(None, description="The study type, as far as fixed rules can tell")
    species: Literal["human", "animal", "human and animal"] | None = None
    open_access: bool = False
    status: str | None = Field(None, description="A trial's, such as RECRUITING or TERMINATED")
    phases: list[str] = []
    enrollment: int | None = None
    has_results: bool | None = None
    age_groups: list[str] = []
    countries: list[str] = []
    sponsor: str | None = None
    updated: str | None = Field(None, description="When a trial, label or approval last changed")
    retrieved: datetime | None = Field(None, description="When the workspace first retrieved it")
    read: Reading | None = Field(None, description="The most that an agent has read of it")


class Search(InWorkspace):
    query: SearchQuery
    sources: list[str] | None = None
    limit: int = Field(10, ge=1, le=limits.SEARCH_RESULTS)


class BrowseLibrary(InWorkspace):
    query: SearchQuery | None = None
    limit: int = Field(10, ge=1, le=limits.SEARCH_RESULTS)


class FindSource(InWorkspace):
    id: str = Field(max_length=300)


class SourceOutcome(Frozen):
    source: str
    status: Literal["ok", "failed"]
    query: str | None = Field(None, description="As it was sent to this source")
    at: datetime | None = None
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
    records: int = Field(0, description="How many have been read so far")
    report: ImportReport | None = None


class Export(AgentRef):
    format: ExportFormat
    since: date | None = Field(None, description="Only references first retrieved from this day on")
    path: str | None = Field(None, description="Only this file")


class Exported(Frozen):
    content: str

"""JSON Lines: one record on each line. No I/O."""

from collections.abc import Iterator
from typing import Annotated, Any, TextIO

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from rounds_contracts import limits
from rounds_contracts.errors import RoundsError
from rounds_contracts.records import Skipped
from rounds_research.library import fields
from rounds_research.library.fields import Item
from rounds_research.records import make_record


class _Section(BaseModel):
    label: str | None = None
    text: str


class _Line(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    title: str = Field("", validation_alias=AliasChoices("title", "question"))
    abstract: str = Field("", validation_alias=AliasChoices("abstract", "summary", "text"))
    # Each fault in a list would otherwise cost a kilobyte.
    sections: Annotated[list[_Section], Field(fail_fast=True)] = []
    authors: Annotated[list[str], Field(fail_fast=True)] | str = []
    journal: str | None = None
    year: str = Field("", validation_alias=AliasChoices("year", "date"))
    pmid: str = ""
    pmcid: str = ""
    doi: str = ""
    nct: str = Field("", validation_alias=AliasChoices("nct_id", "nct"))
    id: str = ""
    publication_types: Annotated[list[str], Field(fail_fast=True)] = []
    retracted: bool = False


def read_jsonl(text: TextIO) -> Iterator[Item]:
    for number, line in fields.lines(text):
        try:
            yield _record(_parse(line))
        except ValidationError as error:
            yield Skipped(where=f"line {number}", reason=str(RoundsError.invalid(error.errors())))
        except ValueError as error:
            yield Skipped(where=f"line {number}", reason=str(error))


def _parse(line: str) -> _Line:
    if len(line) > limits.RECORD_SOURCE_CHARS:
        raise ValueError(fields.too_long_in_file())
    try:
        parsed: Any = from_json(line)
    except ValueError:
        raise ValueError("it is not valid JSON") from None
    if not isinstance(parsed, dict):
        raise ValueError("it is not a JSON object")
    # Data frames write a missing value as null or as NaN, which alone differs from itself.
    given = {k.strip().lower(): v for k, v in parsed.items() if v not in (None, "") and v == v}
    return _Line.model_validate(given)


def _record(line: _Line) -> Item:
    sections = (f"{s.label}: {s.text}" if s.label else s.text for s in line.sections)
    abstract = "\n".join(filter(None, [line.abstract, *sections]))
    if not line.title and not abstract:
        raise ValueError("it has no title and no abstract")
    if line.pmid and not fields.pmid_in(line.pmid):
        raise ValueError("its pmid is not a number")
    # A bare number under `id` could be anything, such as a row's number.
    named_pmid = line.id if line.id.upper().startswith("PMID") else ""
    pmid, doi = fields.pmid_in(line.pmid or named_pmid), fields.doi_in(line.doi or line.id)
    pmcid = fields.pmcid_in(f"PMC{line.pmcid}" if line.pmcid else line.id)
    return make_record(
        source="library",
        title=line.title,
        abstract=abstract,
        authors=[line.authors] if isinstance(line.authors, str) else line.authors,
        journal=line.journal,
        year=fields.year_in(line.year),
        pmid=pmid,
        pmcid=pmcid,
        doi=doi,
        # Beside a paper's id, a trial's number names what the paper reports, not the paper.
        nct=None if pmid or pmcid or doi else fields.nct_in(line.nct or line.id),
        publication_types=line.publication_types,
        retracted=line.retracted or fields.is_retracted(line.title, line.publication_types),
    )

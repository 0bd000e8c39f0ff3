"""CSV and TSV, as databases and spreadsheets write them."""

import csv
import itertools
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, Self, TextIO
from urllib.parse import unquote

from rounds_contracts import limits
from rounds_contracts.records import Skipped
from rounds_research.library import fields
from rounds_research.library.fields import Item
from rounds_research.records import make_record

DELIMITERS = ",;\t|"
# A search's name, date and strategy may stand above the header.
MOST_LINES_ABOVE = 30
# The headings of PubMed, Embase, Scopus, Web of Science, Ovid, Cochrane, Zotero, Rayyan and
# ClinicalTrials.gov, without their spaces and punctuation. An earlier one is preferred.
_HEADINGS = {
    "title": "title articletitle documenttitle studytitle brieftitle primarytitle itemtitle ti t1",
    "abstract": "abstract abstractnote abstracttext briefsummary summary ab n2",
    "authors": "authors author authornames authorfullnames authorss au a1",
    "journal": "journal journalbook sourcetitle publicationtitle journaltitle journalname so "
    "source",
    "year": "year publicationyear pubyear publishedyear py yr dateofpublication publicationdate "
    "date startdate",
    "volume": "volume vl",
    "issue": "issue is",
    "pages": "pages pg",
    "doi": "doi di do doilink",
    "pmid": "pmid pubmedid medlinepmid pm",
    "pmcid": "pmcid",
    "nct": "nctnumber nctid nct",
    "status": "studystatus overallstatus",
    "types": "publicationtype publicationtypes documenttype dt",
    "link": "url link openurllink fulltextlink",
    "retracted": "retracted",
    "preprint": "preprint",
}
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "[no abstract available]"}
_YES = {"yes", "y", "true", "1"}
# Embase's "Source": the journal, then "(2014) 3:3 (152-160). Date of Publication: 2014".
_CITATION = re.compile(r"(.{1,300}?) \(((?:19|20)\d\d)\)")

csv.field_size_limit(limits.RECORD_CHARS)


@dataclass(frozen=True)
class Header:
    offset: int
    line: int
    delimiter: str
    cells: list[str]
    columns: dict[str, list[int]]
    """The places of each field's columns, best first."""


def find_header(head: str, named_as_table: bool) -> Header | None:
    """The line that names a title column. Prose could too, so it needs more signs of a table."""
    offset, alone = 0, None
    for number, line in enumerate(head.split("\n")[:MOST_LINES_ABOVE], 1):
        tries = (Header(offset, number, d, *_columns(line, d)) for d in DELIMITERS)
        best = max(tries, key=lambda header: (len(header.columns), len(header.cells)))
        if "title" in best.columns and not line.startswith("|"):
            packed = len(best.cells) > 1 and f"{best.delimiter} " not in line
            if len(best.columns) > 1 or (packed and number == 1):
                return best
            alone = alone or best
        offset += len(line) + 1
    return alone if named_as_table else None


def _columns(line: str, delimiter: str) -> tuple[list[str], dict[str, list[int]]]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    columns = {
        field: [names.index(name) for name in known.split() if name in names]
        for field, known in _HEADINGS.items()
    }
    return cells, {field: places for field, places in columns.items() if places}


class _RowTooLongError(Exception):
    pass


class _Lines:
    """A file's lines, of which those of the last row can be put back."""

    def __init__(self, text: Iterable[str], passed: int) -> None:
        self._rest, self._again = itertools.islice(text, passed, None), deque[str]()
        self.number, self.of_row = passed, list[str]()
        self._row_chars = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        self.of_row.append(self._again.popleft() if self._again else next(self._rest))
        self.number += 1
        self._row_chars += len(self.of_row[-1])
        if self._row_chars > limits.RECORD_SOURCE_CHARS:
            raise _RowTooLongError
        return self.of_row[-1]

    def start_row(self) -> None:
        self.of_row, self._row_chars = [], 0

    def put_back_all_but_first(self) -> None:
        self._again.extendleft(reversed(self.of_row[1:]))
        self.number -= len(self.of_row) - 1


def read_table(header: Header, text: TextIO) -> Iterator[Item]:
    # Web of Science quotes nothing, so a title of its that starts with a quotation mark is no cell.
    is_bare = header.delimiter == "\t" and header.cells[:2] == ["PT", "AU"]
    lines = _Lines(fields.bounded_lines(text), header.line)
    quoting: Literal[0, 3] = csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL
    rows = csv.reader(lines, delimiter=header.delimiter, quoting=quoting, skipinitialspace=True)
    while True:
        where = f"line {lines.number + 1}"
        lines.start_row()
        try:
            item = _item(header, next(rows))
        except StopIteration:
            return
        except _RowTooLongError:
            yield Skipped(where=where, reason=fields.too_long_in_file())
            continue
        except csv.Error:
            item = f"a cell is over the limit of {limits.RECORD_CHARS:,} characters"
        if _runs_into_other_rows(lines.of_row, header):
            item = "a quotation mark is not closed"
            lines.put_back_all_but_first()
        if item:
            yield Skipped(where=where, reason=item) if isinstance(item, str) else item


def _runs_into_other_rows(lines: list[str], header: Header) -> bool:
    """Whether a row of several lines is badly quoted, and its later lines look like rows."""
    if not lines[1:]:
        return False
    try:
        list(csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        later = next((line for line in lines[1:] if line.strip()), "")
        return later.count(header.delimiter) >= len(header.cells) - 1
    return False


def _item(header: Header, row: list[str]) -> Item | str | None:
    """A record, or why the row is skipped, or None for a blank row or a repeated header."""
    if not "".join(row).strip() or [c.lstrip('\ufeff"').rstrip('"') for c in row] == header.cells:
        return None
    if "".join(row[len(header.cells) :]).strip():
        return (
            f"it has {len(row)} cells and the header {len(header.cells)}: check its quotation marks"
        )
    if len(row) == 1 < len(header.columns):
        return f"it has 1 cell and the header {len(header.cells)}"
    cells = {field: _first(row, places) for field, places in header.columns.items()}
    if not cells["title"] and not cells.get("abstract"):
        return "it has no title and no abstract"
    return _record(dict.fromkeys(_HEADINGS, "") | cells)


def _first(row: list[str], places: list[int]) -> str:
    cells = (fields.uncoloured(row[place]).strip() for place in places if place < len(row))
    found = next((cell for cell in cells if cell and cell.lower() not in _MISSING), "")
    # The apostrophe with which an export keeps a spreadsheet from running the cell.
    return re.sub(r"^'(?=[=+@-])", "", found)


def _record(cells: dict[str, str]) -> Item | str:
    pmid = _pmid(cells["pmid"]) or fields.linked_pmid(cells["link"])
    if cells["pmid"] not in ("", "0") and not pmid:
        return f"its PMID, {cells['pmid'][:40]}, is not a whole number with all its digits"
    link = re.search(r"(?:doi\.org/|id=doi:)([^&\s]+)", cells["link"])
    doi = fields.doi_in(cells["doi"] or (unquote(link[1]) if link else ""))
    pmcid, cited = fields.pmcid_in(cells["pmcid"]), _CITATION.match(cells["journal"])
    nct = None if pmid or pmcid or doi else fields.nct_in(cells["nct"])
    title, types = " ".join(cells["title"].split()), _split(cells["types"], ";")
    return make_record(
        source="library",
        title=title or cells["abstract"][:100],
        abstract=cells["abstract"],
        authors=_authors(cells["authors"]),
        journal=cited[1] if cited else cells["journal"] or None,
        year=fields.year_in(cells["year"] or (cited[2] if cited else "")),
        **{name: cells[name] or None for name in ("volume", "issue", "pages")},
        pmid=pmid,
        pmcid=pmcid,
        doi=doi,
        nct=nct,
        status=cells["status"].upper().replace(" ", "_") if nct and cells["status"] else None,
        publication_types=types,
        preprint=cells["preprint"].lower() in _YES,
        retracted=cells["retracted"].lower() in _YES or fields.is_retracted(title, types),
    )


def _pmid(cell: str) -> str | None:
    """As a spreadsheet may show it: 31,234,567 or 3.1234567E+07, but not the rounded 3.12E+07."""
    cell = unicodedata.normalize("NFKC", cell)
    if shown := re.fullmatch(r"(\d)[.,](\d+)E\+?(\d\d?)", cell, re.IGNORECASE):
        digits, places = shown[2].rstrip("0"), int(shown[3])
        return shown[1] + shown[2][:places] if len(digits) <= places <= len(shown[2]) else None
    number = re.sub(r"(?<=\d)[,.' ](?=\d{3}\b)|[,.]0{1,2}$", "", cell)
    return fields.pmid_in(number) or fields.linked_pmid(cell)


def _authors(names: str) -> list[str]:
    """A comma parts authors in "Liu R, Adler DG", and one author's names in "Liu, Roy"."""
    if ";" in names:
        return _split(names, ";")
    parts = _split(names.removesuffix("."), ",")
    if all(" " in part for part in parts):
        return parts
    return _split(names, " and ")


def _split(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]

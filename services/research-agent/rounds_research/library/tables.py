"""CSV and TSV, as databases and spreadsheets write them."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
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
    """The line that names a title column. Prose could too, so it must name a second known one."""
    offset, alone = 0, None
    for number, line in enumerate(head.split("\n")[:MOST_LINES_ABOVE], 1):
        tries = (Header(offset, number, d, *_columns(line, d)) for d in DELIMITERS)
        best = max(tries, key=lambda header: (len(header.columns), len(header.cells)))
        if "title" in best.columns and not line.startswith("|"):
            if len(best.columns) > 1:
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


def read_table(header: Header, text: Iterable[str]) -> Iterator[Item]:
    # Web of Science quotes nothing, so a title of its that starts with a quotation mark is no cell.
    is_bare = header.delimiter == "\t" and header.cells[:2] == ["PT", "AU"]
    rows = csv.reader(
        itertools.islice(text, header.line, None),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
    )
    while True:
        first = header.line + rows.line_num + 1
        try:
            row = next(rows)
            item = _item(header, row, header.line + rows.line_num - first)
        except StopIteration:
            return
        except csv.Error:
            item = f"a cell is over the limit of {limits.RECORD_CHARS:,} characters"
        last = header.line + rows.line_num
        if isinstance(item, str):
            yield Skipped(where=f"line {first}" + f" to {last}" * (last > first), reason=item)
        elif item:
            yield item


def _item(header: Header, row: list[str], line_breaks: int) -> Item | str | None:
    """A record, or why the row is skipped, or None for a blank row or a repeated header."""
    if not "".join(row).strip() or [c.lstrip('\ufeff"').rstrip('"') for c in row] == header.cells:
        return None
    if "".join(row[len(header.cells) :]).strip():
        return (
            f"it has {len(row)} cells and the header {len(header.cells)}: check its quotation marks"
        )
    if line_breaks and any(_holds_rows(cell, header) for cell in row):
        return "a quotation mark is not closed, so these lines run together"
    named = sum(
        1 for _ in itertools.dropwhile(lambda name: not name.strip(), reversed(header.cells))
    )
    if len(row) == 1 < named:
        return f"it has 1 cell and the header {named}"
    cells = {field: _first(row, places) for field, places in header.columns.items()}
    if not cells["title"] and not cells.get("abstract"):
        return "it has no title and no abstract"
    return _record(dict.fromkeys(_HEADINGS, "") | cells)


def _holds_rows(cell: str, header: Header) -> bool:
    """Whether a cell of several lines has swallowed rows. A real one is prose."""
    lines = [line for line in cell.split("\n")[1:] if line]
    bare = re.compile(rf"{re.escape(header.delimiter)}(?! )")
    wanted = max(1, (len(header.cells) - 1) // 2)
    rows = [line for line in lines if len(bare.findall(re.sub(r"\d,\d{3}\b", "", line))) >= wanted]
    return bool(rows) or cell.endswith(f"\n{header.delimiter}")


def _first(row: list[str], places: list[int]) -> str:
    cells = (row[place].strip() for place in places if place < len(row))
    found = next((cell for cell in cells if cell and cell.lower() not in _MISSING), "")
    # The apostrophe with which an export keeps a spreadsheet from running the cell.
    return re.sub(r"^'(?=[=+@-])", "", found)


def _record(cells: dict[str, str]) -> Item | str:
    # A spreadsheet may have put separators into the number.
    number = re.sub(r"(?<=\d)[,.' \xa0\u202f](?=\d{3}\b)", "", cells["pmid"])
    pmid = fields.pmid_in(number) or fields.linked_pmid(f"{cells['pmid']} {cells['link']}")
    if re.fullmatch(r"[\d.,]+E\+?\d+", number, re.IGNORECASE):
        return f"a spreadsheet has rounded its PMID to {number}: format that column as text"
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

"""RIS and MEDLINE, which both give each field a line that starts with a tag. No I/O."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TextIO

from rounds_contracts import limits
from rounds_contracts.records import Notice, Skipped
from rounds_research.library import fields
from rounds_research.library.fields import Item
from rounds_research.records import make_record, species_of

# A word processor may have turned the hyphen into a dash.
_RIS_LINE = re.compile(
    r"(?:([A-Z][A-Z0-9])\s{1,2}|\s*([A-Za-z][A-Za-z0-9])  )[-\u2013](?:\s+(.*))?$"
)
_MEDLINE_LINE = re.compile(r"(?=.{4}[-\u2013])([A-Za-z]{2,4})\s*[-\u2013](?:\s+(.*))?$")
_NOT_RIS = re.compile(r'PMID- |\{"')
_NOTICES = {"RIN": "RetractionIn", "EIN": "ErratumIn", "ECI": "ExpressionOfConcernIn"}


class Tags:
    """One record's fields. A value is the list of the lines that it was wrapped over."""

    def __init__(self, line: int) -> None:
        self.line = line
        self._values: dict[str, list[list[str]]] = defaultdict(list)
        self._open: list[str] = []
        self._chars = 0

    @property
    def is_too_long(self) -> bool:
        return self._chars > limits.RECORD_SOURCE_CHARS

    def add(self, tag: str, value: str | None) -> None:
        self._chars += len("AB  - \n") + len(value or "")
        if not self.is_too_long:
            self._open = [value or ""]
            self._values[tag].append(self._open)

    def carry_on(self, line: str) -> None:
        self._chars += len(line) + 1
        if not self.is_too_long:
            self._open.append(line.strip())

    def all(self, *tags: str) -> list[str]:
        """The values of the first of these tags that has any."""
        for tag in tags:
            joined = (" ".join(value).strip() for value in self._values.get(tag, ()))
            if values := list(filter(None, joined)):
                return values
        return []

    def one(self, *tags: str) -> str:
        return next(iter(self.all(*tags)), "")

    def skipped(self, reason: str) -> Skipped:
        return Skipped(where=f"line {self.line}", reason=reason)


def read_ris(text: TextIO) -> Iterator[Item]:
    record: Tags | None = None
    in_other_format = False
    for number, line in fields.lines(text):
        match = _RIS_LINE.match(line)
        tag = match and (match[1] or match[2]).upper()
        if record and tag in ("TY", "ER"):
            yield _ris_record(record)
            record = None
        if record is None and _NOT_RIS.match(line):
            in_other_format = True
            yield _misplaced(number, "RIS")
        # Between records, exports put counters, links and stray tags. A title is none of those.
        if record is None and (tag == "TY" or (tag in ("TI", "T1") and not in_other_format)):
            record, in_other_format = Tags(number), False
        if record and match and tag:
            record.add(tag, match[3])
        elif record:
            record.carry_on(line)
    if record:
        yield record.skipped("the file ends before this record's ER line, so it may be cut off")


def _misplaced(number: int, kind: str) -> Skipped:
    reason = f"it is in another format than this file's {kind}: import it as a file of its own"
    return Skipped(where=f"line {number}", reason=reason)


def _ris_record(tags: Tags) -> Item:
    if tags.is_too_long:
        return tags.skipped(fields.too_long_in_file())
    title = tags.one("TI", "T1", "CT", "BT")
    abstract = "\n".join(tags.all("AB", "N2"))
    if not title and not abstract:
        return tags.skipped("it has no title and no abstract")
    pmid, doi = _ris_pmid(tags), fields.doi_in(tags.one("DO", "DI")) or _linked_doi(tags)
    return make_record(
        source="library",
        title=title,
        abstract=abstract,
        authors=tags.all("AU", "A1"),
        journal=tags.one("JF", "T2", "JO", "JA", "J2") or None,
        year=fields.year_in(tags.one("PY", "Y1", "DA")),
        volume=tags.one("VL") or None,
        issue=tags.one("IS") or None,
        pages="-".join(filter(None, [tags.one("SP"), tags.one("EP")])) or None,
        doi=doi,
        pmid=pmid,
        nct=None if pmid or doi else fields.nct_in(tags.one("AN")),
        pmcid=fields.pmcid_in(tags.one("C2")),
        publication_types=tags.all("M3"),
        retracted=fields.is_retracted(title, tags.all("M3")),
    )


def _linked_doi(tags: Tags) -> str | None:
    return next((fields.doi_in(link) for link in tags.all("UR") if "doi.org/" in link), None)


def _ris_pmid(tags: Tags) -> str | None:
    """An accession number is a PMID only if the record says that it comes from PubMed."""
    database = " ".join(tags.all("DB") + tags.all("DP")).lower()
    if linked := fields.linked_pmid(" ".join(tags.all("UR") + tags.all("L2"))):
        return linked
    if "embase" in database:
        return fields.pmid_in(tags.one("C5"))
    if re.search("pubmed|medline|nlm", database):
        return fields.pmid_in(tags.one("AN"))
    return fields.pmid_in(tags.one("PM"))


def read_medline(text: TextIO) -> Iterator[Item]:
    record: Tags | None = None
    for number, line in fields.lines(text):
        if match := _MEDLINE_LINE.match(line):
            tag = match[1].upper()
            # A second title means that a record has lost its PMID line. TY starts one in RIS.
            if tag in ("PMID", "TY") or (tag == "TI" and (record is None or record.all("TI"))):
                if record:
                    yield _medline_record(record)
                record = Tags(number)
            if record:
                record.add(tag, match[2])
        elif line.startswith('{"'):
            yield _misplaced(number, "MEDLINE")
        elif record:
            record.carry_on(line)
    if record:
        yield _medline_record(record)


def _medline_record(tags: Tags) -> Item:
    if tags.is_too_long:
        return tags.skipped(fields.too_long_in_file())
    pmid, title = fields.pmid_in(tags.one("PMID")), tags.one("TI", "BTI", "TT")
    if not pmid:
        return tags.skipped("its PMID is missing or is not a number")
    if not title:
        return tags.skipped("it has no title")
    dois = [value for value in tags.all("AID") + tags.all("LID") if value.endswith("[doi]")]
    notices = [
        Notice(type=kind, pmid=fields.pmid_in(value.rpartition("PMID:")[2]))
        for tag, kind in _NOTICES.items()
        for value in tags.all(tag)
    ]
    return make_record(
        source="library",
        pmid=pmid,
        title=title,
        abstract="\n".join(tags.all("AB")),
        authors=tags.all("AU", "FAU") + tags.all("CN"),
        journal=tags.one("JT", "TA", "BTI") or None,
        year=fields.year_in(tags.one("DP")),
        volume=tags.one("VI") or None,
        issue=tags.one("IP") or None,
        pages=tags.one("PG") or None,
        species=species_of(tags.all("MH")),
        doi=fields.doi_in(dois[0]) if dois else None,
        pmcid=fields.pmcid_in(tags.one("PMC")),
        publication_types=tags.all("PT"),
        notices=notices,
        retracted="Retracted Publication" in tags.all("PT") or bool(tags.all("RIN")),
    )

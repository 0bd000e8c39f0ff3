"""Tells an imported file's format from its content, and reads it a record at a time."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import BinaryIO, TextIO

from bs4.dammit import EncodingDetector

from rounds_contracts import limits
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import Record
from rounds_research.library.fields import Item, UnreadableError, too_long
from rounds_research.library.jsonl import read_jsonl
from rounds_research.library.notes import read_note
from rounds_research.library.pdf import read_pdf
from rounds_research.library.pubmed_xml import read_pubmed_xml
from rounds_research.library.tables import find_header, read_table
from rounds_research.library.tagged import read_medline, read_ris

Reader = Callable[[TextIO], Iterator[Item]]


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return bytes(error.object[error.start : error.end]).decode("cp1252", "replace"), error.end


HEAD_CHARS = 16_000
# Text can hold a stray control character. Compressed data has 3.5% of them.
STRAY_SHARE = 0.01
# A file without a byte-order mark is read as UTF-8, and each byte that is not, as Windows-1252.
# Statistical detectors can misread UTF-8, and joined exports mix the two.
_AS_WINDOWS = "rounds-windows-1252"
codecs.register_error(_AS_WINDOWS, _as_windows)

_SIGNATURES = {
    b"PK\x03\x04": "a ZIP archive or an Office document (save a spreadsheet as CSV)",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"\x1f\x8b": "a gzip archive",
    b"{\\rtf": "an RTF document",
}
# Whichever shows first in the file decides: a reader, or the name of a format that has none.
_MARKS: dict[str, Reader | str] = {
    r"^[ \t]*TY[ \t]{1,2}[-\u2013]\s": read_ris,
    r"^PMID[-\u2013]\s": read_medline,
    r"\A\s*(\[\s*\{|\{[ \t]*\n)": "JSON that is not one record on each line",
    r'^[ \t]*\{[ \t]*"': read_jsonl,
    r"\A(?=\s*<)[\s\S]{0,2000}?<Pubmed(Book)?Article(Set)?\b": read_pubmed_xml,
    r"\A\s*<(\?xml|!doctype|html|xml)": "HTML, or XML that is not PubMed's",
    r"^%0 \w": "an EndNote tagged export",
    r"^@\w+[ \t]*\{": "BibTeX",
    r"^(FN .*\nVR |PT [JBSP]\nAU )": "a Web of Science plain-text export",
    # What follows may be a note's example of one of the formats above.
    r"\n```": read_note,
}
_NEVER_NOTES = {".ris", ".nbib", ".jsonl", ".ndjson", ".json", ".xml", ".pdf"}
_TABLES = {".csv", ".tsv"}
_NOT_TEXT = "is not text in UTF-8, UTF-16 or Windows-1252"


def read_file(file: BinaryIO, filename: str) -> Iterator[Item]:
    """Refuses a file of an unknown kind at once; reads the others as they are iterated."""
    try:
        return map(_within_limit, _items(file, PurePosixPath(filename).suffix.lower()))
    except UnreadableError as fault:
        known = "RIS, MEDLINE (nbib), PubMed XML, CSV, TSV, JSON Lines, PDF, Markdown and text"
        message = f"{filename or 'The file'} {fault}. The library takes {known}."
        raise RoundsError(Code.UNSUPPORTED_FILE, message) from None


def _items(file: BinaryIO, suffix: str) -> Iterator[Item]:
    file.seek(0)
    start = file.read(1024)
    if start.lstrip().startswith(b"%PDF"):
        return iter([read_pdf(file)])
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            raise UnreadableError(f"is {kind}")
    _, marked = EncodingDetector.strip_byte_order_mark(start)
    file.seek(0)
    text = io.TextIOWrapper(file, marked or "utf-8", _AS_WINDOWS)
    while not (head := text.read(HEAD_CHARS)).strip().strip("\ufeff"):
        if not head:
            raise UnreadableError("is empty")
    if len(re.findall(r"[\x00-\x08]", head)) > len(head) * STRAY_SHARE:
        raise UnreadableError(_NOT_TEXT)
    reader = _reader(head.removeprefix("\ufeff"), suffix)
    text.seek(0)
    if text.read(1) != "\ufeff":
        text.seek(0)
    return reader(text)


def _reader(head: str, suffix: str) -> Reader:
    matches = ((re.search(f"(?im){mark}", head), kind) for mark, kind in _MARKS.items())
    shown = [(match.start(), kind) for match, kind in matches if match]
    if suffix not in (".md", ".markdown") and (header := find_header(head, suffix in _TABLES)):
        shown.append((header.offset, partial(read_table, header)))
    reader = min(shown, key=lambda found: found[0])[1] if shown else read_note
    if suffix in (".md", ".markdown") and head.lstrip().startswith("#"):
        return read_note  # Whatever has been pasted into it.
    if isinstance(reader, str):
        raise UnreadableError(f"is {reader}")
    if reader is read_note and suffix in _TABLES:
        raise UnreadableError("has no title column: name one Title in the header row")
    if reader is read_note and suffix in _NEVER_NOTES:
        raise UnreadableError(f"is named {suffix}, but holds no records in a known format")
    return reader


def _within_limit(item: Item) -> Item:
    if isinstance(item, Record):
        texts = (item.title, item.abstract, *item.authors, *item.publication_types)
        if sum(map(len, texts)) > limits.RECORD_CHARS:
            return too_long(item.title)
    return item

"""Tells an imported file's format from its content, and reads it. No I/O."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from bs4.dammit import UnicodeDammit

from rounds_contracts import limits
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import Record, Skipped
from rounds_research.library.fields import Item
from rounds_research.library.jsonl import read_jsonl
from rounds_research.library.notes import read_note
from rounds_research.library.tagged import read_medline, read_ris

Reader = Callable[[str], Iterator[Item]]

HEAD_CHARS = 4000
# Text can hold a stray control character. Compressed data has 3.5% of them.
STRAY_SHARE = 0.01
# Tried in this order unless a byte-order mark decides. Statistical detectors can misread UTF-8.
ENCODINGS = ["utf-8", "windows-1252"]

_SIGNATURES = {
    b"%PDF": "a PDF",
    b"PK\x03\x04": "a ZIP archive or an Office document",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"\x1f\x8b": "a gzip archive",
    b"{\\rtf": "an RTF document",
}
# Whichever shows first in the file decides: a reader, or the name of a format that has none.
_MARKS: dict[str, Reader | str] = {
    r"^[ \t]*TY[ \t]{1,2}[-\u2013]\s": read_ris,
    r"^PMID- ": read_medline,
    r"\A\s*(\[\s*\{|\{[ \t]*\n)": "JSON that is not one record on each line",
    r'^[ \t]*\{[ \t]*"': read_jsonl,
    r"\A\s*<(\?xml|!doctype|html|xml|pubmed)": "XML or HTML",
    r"^%0 \w": "an EndNote tagged export",
    r"^@\w+[ \t]*\{": "BibTeX",
    r"^(FN .*\nVR |PT [JBSP]\nAU )": "a Web of Science plain-text export",
    r'\A\s*(?!\|)(.*[,;\t])?"?(article )?title"?[,;\t]\S': "a table (CSV or TSV)",
    # What follows may be a note's example of one of the formats above.
    r"\n```": read_note,
}
_NEVER_NOTES = {".ris", ".nbib", ".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xml", ".pdf"}


def read_file(content: bytes, filename: str) -> Iterator[Item]:
    """Refuses a file of an unknown kind at once; reads the others as they are iterated."""
    for signature, kind in _SIGNATURES.items():
        if content.startswith(signature):
            raise _refusal(filename, f"is {kind}")
    decoded = UnicodeDammit(content, user_encodings=ENCODINGS)
    text = decoded.unicode_markup or ""
    if not (start := re.search(r"[^\s\ufeff]", text)):
        raise _refusal(filename, "is empty")
    controls = len(re.findall(r"[\x00-\x08]", text[:HEAD_CHARS]))
    if decoded.contains_replacement_characters or controls > len(text[:HEAD_CHARS]) * STRAY_SHARE:
        raise _refusal(filename, "is not text in UTF-8, UTF-16 or Windows-1252")
    head = re.sub(r"\r\n?", "\n", text[start.start() : start.start() + HEAD_CHARS])
    return map(_within_limit, _reader(head, filename)(text))


def _reader(head: str, filename: str) -> Reader:
    matches = ((re.search(f"(?im){mark}", head), kind) for mark, kind in _MARKS.items())
    shown = [(match.start(), kind) for match, kind in matches if match]
    reader = min(shown, key=lambda found: found[0])[1] if shown else read_note
    if isinstance(reader, str):
        raise _refusal(filename, f"is {reader}")
    suffix = PurePosixPath(filename).suffix.lower()
    if reader is read_note and suffix in _NEVER_NOTES:
        raise _refusal(filename, f"is named {suffix}, but holds no records in a known format")
    return reader


def _within_limit(item: Item) -> Item:
    if isinstance(item, Record) and len(item.title) + len(item.abstract) > limits.RECORD_CHARS:
        reason = f"it is over the limit of {limits.RECORD_CHARS:,} characters for one record"
        return Skipped(where=item.title[:80], reason=reason)
    return item


def _refusal(filename: str, fault: str) -> RoundsError:
    known = "RIS, MEDLINE (nbib), JSON Lines, Markdown and plain text"
    message = f"{filename or 'The file'} {fault}. The library takes {known}."
    return RoundsError(Code.UNSUPPORTED_FILE, message)

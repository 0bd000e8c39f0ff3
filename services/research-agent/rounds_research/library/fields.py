"""Ids and years as exports spell them. No I/O."""

import re
from collections.abc import Iterable, Iterator
from typing import TextIO
from urllib.parse import unquote

from rounds_contracts import limits
from rounds_contracts.records import Record, Skipped

Item = Record | Skipped

_PUBMED_LINK = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|nih\.gov/pubmed)/([0-9]{1,12})\b")
_RETRACTED_TITLE = re.compile(r"retracted( article)?\s*:|.*\(retracted article", re.IGNORECASE)


class UnreadableError(Exception):
    """A whole file is refused. The message goes on from the file's name: "is a scan"."""


def bounded_lines(text: TextIO) -> Iterator[str]:
    """A line that is too long for a record is cut, to a length that is still too long."""
    most = limits.RECORD_SOURCE_CHARS
    while line := text.readline(most + 1):
        if len(line) > most:
            rest = line
            while rest and not rest.endswith("\n"):
                rest = text.readline(2**20)
            # Not a blank, so that no reader trims it back under the limit.
            line += "?"
        yield line


def lines(text: TextIO) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered from 1."""
    for number, line in enumerate(bounded_lines(text), 1):
        # Exports that were joined into one file each bring a byte-order mark.
        if content := uncoloured(line).lstrip("\ufeff").rstrip():
            yield number, content


def uncoloured(text: str) -> str:
    """Without the colour codes that come with a copy from a terminal."""
    return re.sub(r"\x1b\[[0-9;]{0,20}m", "", text) if "\x1b" in text else text


def too_long(title: str) -> Skipped:
    reason = f"it is over the limit of {limits.RECORD_CHARS:,} characters for one record"
    return Skipped(where=title[:80], reason=reason)


def too_long_in_file() -> str:
    return f"it is over the limit of {limits.RECORD_SOURCE_CHARS:,} characters, with its markup"


def pmid_in(text: str) -> str | None:
    found = re.fullmatch(r"\s*(?:PMID:?\s*)?0*([1-9][0-9]{0,11})(?:\.0)?\s*", text, re.IGNORECASE)
    return found[1] if found else None


def pmcid_in(text: str) -> str | None:
    found = re.search(r"PMC[0-9]{1,12}", text.upper())
    return found[0] if found else None


def nct_in(text: str) -> str | None:
    found = re.search(r"NCT[0-9]{8}", text.upper())
    return found[0] if found else None


def doi_in(text: str) -> str | None:
    found = re.search(r"10\.[0-9]{4,9}/\S{1,200}", unquote(text) if "://" in text else text)
    return found[0].rstrip(".,;") if found else None


def year_in(text: str) -> int | None:
    found = re.search(r"(?<![0-9])(1[5-9]|20)[0-9]{2}", text)
    return int(found[0]) if found else None


def linked_pmid(links: str) -> str | None:
    found = _PUBMED_LINK.search(links)
    return found[1] if found else None


def is_retracted(title: str, publication_types: Iterable[str]) -> bool:
    kinds = {kind.lower() for kind in publication_types}
    return bool(_RETRACTED_TITLE.match(title) or kinds & {"retracted publication", "retracted"})

"""Ids and years as exports spell them. No I/O."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from rounds_contracts.records import Record, Skipped

Item = Record | Skipped


def lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered from 1. Unlike `splitlines`, holds one at a time."""
    for number, line in enumerate(re.finditer(r"([^\r\n]*)(?:\r\n|\r|\n|$)", text), 1):
        # Exports that were joined into one file each bring a byte-order mark.
        if content := line[1].lstrip("\ufeff").rstrip():
            yield number, content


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

"""A record's ids, and joining two records of one work. No I/O."""

import hashlib
import re
import unicodedata
from typing import Any
from urllib.parse import quote

from rounds_contracts.records import Record, Reference

# A shorter title, such as "Reply to the editor", is shared by different works.
DISTINCTIVE_TITLE_CHARS = 20
_ID_FIELDS = ("pmid", "nct", "pmcid", "doi")


def make_record(**fields: Any) -> Record:
    """Named for its best public id, or else for its content."""
    texts = {name: _tidy(fields.get(name, "")) for name in ("title", "abstract")}
    authors = [_tidy(author) for author in fields.get("authors", [])]
    record = Record(id="", **fields | texts | {"authors": authors})
    if ids := public_ids(record):
        return record.model_copy(update={"id": ids[0], "url": _url(record)})
    content = " ".join(f"{record.title} {record.abstract} {record.year}".split())
    name = f"DOC:{hashlib.sha256(content.encode()).hexdigest()[:12]}"
    return record.model_copy(update={"id": name})


def _tidy(text: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\0", "").strip()


def public_ids(record: Record) -> list[str]:
    """In the spelling of `find_ids`, best first."""
    pmid = record.pmid and f"PMID:{record.pmid}"
    doi = record.doi and f"DOI:{record.doi.lower()}"
    return [name for name in (pmid, record.nct, record.pmcid, doi) if name]


def match_keys(record: Record) -> list[str]:
    """Two records that share one of these are the same work, unless they `conflict`."""
    return [*(public_ids(record) or [record.id]), *filter(None, [_title_key(record)])]


def _url(record: Record) -> str:
    if record.pmid:
        return f"https://pubmed.ncbi.nlm.nih.gov/{record.pmid}/"
    if record.nct:
        return f"https://clinicaltrials.gov/study/{record.nct}"
    if record.pmcid:
        return f"https://pmc.ncbi.nlm.nih.gov/articles/{record.pmcid}/"
    return f"https://doi.org/{quote(record.doi or '')}"


def _title_key(record: Record) -> str | None:
    """The same whatever the case, accents and punctuation. Notes are known by content alone."""
    letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", record.title).casefold())
    if len(letters) < DISTINCTIVE_TITLE_CHARS or "Note" in record.publication_types:
        return None
    return f"title:{hashlib.sha256(letters.encode()).hexdigest()[:24]}"


def conflict(one: Record, other: Record) -> bool:
    """Whether their ids show that they are two works, whatever else they share."""
    for field in _ID_FIELDS:
        mine, theirs = getattr(one, field), getattr(other, field)
        if mine and theirs:
            return bool(mine.lower() != theirs.lower())
    # A trial's registration often has the title of the paper that reports it.
    return bool(one.nct) != bool(other.nct)


def merged(first: Record, second: Record) -> Record:
    """The first, with its gaps filled from the second. A retraction is never lost."""
    fields = {name: value or getattr(second, name) for name, value in first}
    fields["abstract"] = max(first.abstract, second.abstract, key=len)
    del fields["id"]
    record = make_record(**fields)
    return record if public_ids(record) else record.model_copy(update={"id": first.id})


def reference(record: Record) -> Reference:
    return Reference(**{name: getattr(record, name) for name in Reference.model_fields})

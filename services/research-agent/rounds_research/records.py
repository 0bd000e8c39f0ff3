"""A record's ids, and joining two records of one work. No I/O."""

import hashlib
import re
import unicodedata
from collections.abc import Collection
from typing import Any
from urllib.parse import quote

from rounds_contracts.records import Record, Reference

# A shorter title, such as "Reply to the editor", is shared by different works.
DISTINCTIVE_TITLE_CHARS = 20
# A record with no title gets this much of its abstract as one.
STAND_IN_CHARS = 100
# Best first. An id goes into links, requests and citations, so one of another shape is left out.
_ID_FIELDS = {
    "pmid": re.compile(r"[0-9]{1,12}"),
    "nct": re.compile(r"NCT[0-9]{8}"),
    "pmcid": re.compile(r"PMC[0-9]{1,12}"),
    "doi": re.compile(r'10\.[0-9]{4,9}/[^\s\[\]"]+'),
    "fda": re.compile(r"[0-9A-Za-z-]{1,64}"),
}
# DOIs of bioRxiv and medRxiv (not their publisher's journals), Research Square and arXiv.
_PREPRINT_DOI = re.compile(r"10\.(1101/\d|21203/rs\.|48550/arxiv)", re.IGNORECASE)


def make_record(**fields: Any) -> Record:
    """Named for its best public id, or else for its content."""
    texts = {name: _tidy(fields.get(name, "")) for name in ("title", "abstract")}
    texts["title"] = texts["title"] or texts["abstract"][:STAND_IN_CHARS].strip()
    authors = [_tidy(author) for author in fields.get("authors", [])]
    fields |= {n: None for n, id_ in _ID_FIELDS.items() if not id_.fullmatch(fields.get(n) or "")}
    preprint = (
        fields.get("preprint")
        or any(kind.lower() == "preprint" for kind in fields.get("publication_types", []))
        or bool(_PREPRINT_DOI.match(fields.get("doi") or ""))
    )
    record = Record(id="", **fields | texts | {"authors": authors, "preprint": preprint})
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
    fda = record.fda and f"FDA:{record.fda}"
    return [name for name in (pmid, record.nct, record.pmcid, doi, fda) if name]


def all_ids(record: Record) -> list[str]:
    return public_ids(record) or [record.id]


def species_of(mesh_headings: Collection[str]) -> str | None:
    indexed = [kind for kind in ("human", "animal") if f"{kind.title()}s" in mesh_headings]
    return " and ".join(indexed) or None


def match_keys(record: Record) -> list[str]:
    """Two records that share one of these are the same work, unless they `conflict`."""
    return [*all_ids(record), *filter(None, [_title_key(record)])]


def _url(record: Record) -> str:
    if record.pmid:
        return f"https://pubmed.ncbi.nlm.nih.gov/{record.pmid}/"
    if record.nct:
        return f"https://clinicaltrials.gov/study/{record.nct}"
    if record.pmcid:
        return f"https://pmc.ncbi.nlm.nih.gov/articles/{record.pmcid}/"
    if record.fda and "-" in record.fda:
        return f"https://dailymed.nlm.nih.gov/dailymed/lookup.cfm?setid={quote(record.fda)}"
    if record.fda:
        page = "https://www.accessdata.fda.gov/scripts/cder/daf/index.cfm?event=overview.process"
        return f"{page}&ApplNo={quote(record.fda.lstrip('ABDLN'))}"
    return f"https://doi.org/{quote(record.doi or '')}"


def _title_key(record: Record) -> str | None:
    """The same whatever the case, accents and punctuation. A document's title is only a guess."""
    letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", record.title).casefold())
    is_document = record.full_text_at == 0 or "Note" in record.publication_types
    is_stand_in = len(record.title) >= STAND_IN_CHARS - 1 and record.abstract.startswith(
        record.title
    )
    if len(letters) < DISTINCTIVE_TITLE_CHARS or is_document or is_stand_in:
        return None
    return f"title:{hashlib.sha256(letters.encode()).hexdigest()[:24]}"


def conflict(one: Record, other: Record) -> bool:
    """Whether their ids show that they are two works, whatever else they share."""
    for field in _ID_FIELDS:
        mine, theirs = getattr(one, field), getattr(other, field)
        if mine and theirs:
            return bool(mine.lower() != theirs.lower())
    # A trial's registration, or a preprint, often has the title of the paper that follows it.
    return _kind(one) != _kind(other)


def _kind(record: Record) -> tuple[bool, bool, bool]:
    return bool(record.nct), bool(record.fda), record.preprint


def merged(first: Record, second: Record) -> Record:
    """The first, with its gaps filled from the second. A retraction is never lost."""
    fields = {name: _filled(value, getattr(second, name)) for name, value in first}
    fields["notices"] = list(dict.fromkeys([*first.notices, *second.notices]))
    (abstract, body), (other_abstract, other_body) = parts(first), parts(second)
    abstract = max(abstract, other_abstract, key=len)
    fields |= {"abstract": "" if abstract in (body, other_body) else abstract, "full_text_at": None}
    del fields["id"]
    record = make_record(**fields)
    if not public_ids(record):
        record = record.model_copy(update={"id": first.id})
    return with_full_text(with_full_text(record, body), other_body)


def _filled(value: object, other: object) -> object:
    return value if other is None else value or other


def parts(record: Record) -> tuple[str, str]:
    """Its abstract proper, and its full text."""
    at = len(record.abstract) if record.full_text_at is None else record.full_text_at
    return record.abstract[:at].rstrip(), record.abstract[at:]


def with_full_text(record: Record, text: str) -> Record:
    """Added to any that it has: a paper and its supplement can share a DOI."""
    abstract, body = parts(record)
    if (text := _tidy(text)) in body:
        return record
    start = f"{abstract}\n" if abstract else ""
    body = text if body in text else f"{body}\n{text}"
    return record.model_copy(update={"abstract": start + body, "full_text_at": len(start)})


def reference(record: Record) -> Reference:
    return Reference(**{name: getattr(record, name) for name in Reference.model_fields})

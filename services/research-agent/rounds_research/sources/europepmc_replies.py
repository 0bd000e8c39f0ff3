"""Reads Europe PMC's search results. No I/O."""

import html
import json
import re
from typing import Any
from urllib.parse import quote

from rounds_contracts.records import Notice, Record
from rounds_research.records import make_record, species_of
from rounds_research.sources.base import Page
from rounds_research.sources.endpoint import reported
from rounds_research.sources.markup import parse_xml
from rounds_shared.retry import OutsideError

# An abstract also holds bare signs, as in "p<0.05 and age>60", so only known tags are markup.
_INLINE = re.compile(r"</?(?:i|b|u|em|strong|sub|sup|sc|italic|bold|span)>", re.IGNORECASE)
_BREAK = re.compile(r"</?(?:p|br|div|sec|ul|ol|li)\s?/?>", re.IGNORECASE)
_HEADING = re.compile(r"<(h[1-6]|title)>([^<]{0,200})</\1>\s*", re.IGNORECASE)
_EXPONENT = re.compile(r"(?<=\d)<sup>(?=\W?\d)", re.IGNORECASE)
_NOT_NOTICES = ("CommentIn", "CommentOn")


def read_page(body: bytes) -> Page[Record]:
    if body.lstrip().startswith(b"<"):
        raise reported(parse_xml(body).findtext("errMsg") or "an error page")
    reply = json.loads(body)
    if "errMsg" in reply:
        raise reported(reply["errMsg"])
    if "hitCount" not in reply:
        raise OutsideError("its reply holds no result", passing=True)
    records = [_record(result) for result in reply["resultList"]["result"]]
    return Page(int(reply["hitCount"]), records, reply.get("nextCursorMark"))


def _record(result: dict[str, Any]) -> Record:
    def listed(name: str) -> list[Any]:
        return list(result.get(f"{name}List", {}).get(name, []))

    types = listed("pubType") or [t for t in result.get("pubType", "").split("; ") if t]
    notices = [
        Notice(type=kind, pmid=notice.get("id") if notice.get("source") == "MED" else None)
        for notice in listed("commentCorrection")
        if (kind := notice.get("type", "").title().replace(" ", "")) not in _NOT_NOTICES
    ]
    issue = result.get("journalInfo", {})
    return make_record(
        source="europepmc",
        pmid=result.get("pmid"),
        pmcid=result.get("pmcid"),
        doi=result.get("doi"),
        # Kept for a record with none of those ids, such as a thesis.
        url=f"https://europepmc.org/article/{quote(result['source'])}/{quote(result['id'])}",
        title=" ".join(_plain(result.get("title", "")).split()),
        abstract=_plain(result.get("abstractText", "")),
        authors=[name for name in result.get("authorString", "").rstrip(".").split(", ") if name],
        journal=issue.get("journal", {}).get("title")
        or result.get("journalTitle")
        or result.get("bookOrReportDetails", {}).get("publisher"),
        year=result.get("pubYear"),
        volume=issue.get("volume"),
        issue=issue.get("issue"),
        pages=result.get("pageInfo"),
        species=species_of([heading.get("descriptorName") for heading in listed("meshHeading")]),
        publication_types=types,
        notices=notices,
        preprint=result["source"] == "PPR",
        open_access=result.get("isOpenAccess") == "Y",
        retracted="retracted publication" in map(str.lower, types)
        or any(notice.type == "RetractionIn" for notice in notices),
    )


def _plain(marked_up: str) -> str:
    text = _INLINE.sub("", _EXPONENT.sub("^", html.unescape(marked_up)))
    text = _BREAK.sub(" ", " ".join(text.split()))
    text = _HEADING.sub(lambda heading: f"\n{heading[2].strip(' :').upper()}: ", text)
    return "\n".join(" ".join(line.split()) for line in text.strip().split("\n"))

"""Reads the replies of PubMed's E-utilities, which report most errors under HTTP 200. No I/O."""

import json
import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from rounds_contracts.records import Notice, Record
from rounds_research.records import make_record, species_of
from rounds_research.sources.base import labelled
from rounds_research.sources.endpoint import reported
from rounds_research.sources.markup import parse_xml, text_of, texts_of
from rounds_shared.retry import OutsideError

RECORD_TAGS = ("PubmedArticle", "PubmedBookArticle")
_DROPPED = ("ErrorList/*", "WarningList/QuotedPhraseNotFound")
_NOT_NOTICES = ("CommentIn", "CommentOn", "Cites")


@dataclass(frozen=True)
class Hits:
    total: int
    pmids: list[str]
    dropped: list[str]
    """Terms that PubMed does not know, and searched without."""
    translation: str | None


def read_search(body: bytes) -> Hits:
    return _json_hits(body) if body.lstrip().startswith(b"{") else _xml_hits(body)


def _json_hits(body: bytes) -> Hits:
    # An error's text can hold a raw line break.
    reply = json.loads(body, strict=False)
    if error := reply.get("error") or reply["esearchresult"].get("ERROR"):
        raise reported(error)
    result = reply["esearchresult"]
    errors = result.get("errorlist", {})
    dropped = [*errors.get("phrasesnotfound", []), *errors.get("fieldsnotfound", [])]
    dropped += result.get("warninglist", {}).get("quotedphrasesnotfound", [])
    pmids = [str(int(pmid)) for pmid in result["idlist"]]
    return Hits(int(result["count"]), pmids, dropped, result.get("querytranslation") or None)


def _xml_hits(body: bytes) -> Hits:
    root = _parse(body, "eSearchResult")
    return Hits(
        total=int(root.findtext("Count", "")),
        pmids=[str(int(text_of(pmid))) for pmid in root.iterfind("IdList/Id")],
        dropped=[text_of(term) for path in _DROPPED for term in root.iterfind(path)],
        translation=root.findtext("QueryTranslation") or None,
    )


def read_records(body: bytes) -> list[Record]:
    root = _parse(body, "PubmedArticleSet")
    return [read_record(child) for child in root if child.tag in RECORD_TAGS]


def read_record(root: Element) -> Record:
    return _article(root) if root.tag == "PubmedArticle" else _book(root)


def _parse(body: bytes, expected: str) -> Element:
    root = parse_xml(body)
    if (error := next(root.iter("ERROR"), None)) is not None:
        raise reported(text_of(error))
    if root.tag != expected:
        raise OutsideError("its reply is not an E-utilities result", passing=True)
    return root


def _article(root: Element) -> Record:
    def text(path: str) -> str:
        return text_of(root.find(f"MedlineCitation/{path}"))

    types = texts_of(root, "MedlineCitation/Article/PublicationTypeList/PublicationType")
    notices = [
        Notice(type=kind, pmid=text_of(notice.find("PMID")) or None)
        for notice in root.iterfind("MedlineCitation/CommentsCorrectionsList/*")
        if (kind := notice.get("RefType", "Cites")) not in _NOT_NOTICES
    ]
    # The reference list holds other papers' ids, so only these paths are the record's own.
    own = "PubmedData/ArticleIdList/ArticleId"
    doi = text_of(root.find(f"{own}[@IdType='doi']")) or text("Article/ELocationID[@EIdType='doi']")
    return make_record(
        source="pubmed",
        pmid=text("PMID"),
        pmcid=text_of(root.find(f"{own}[@IdType='pmc']")) or None,
        doi=doi or None,
        title=text("Article/ArticleTitle") or text("Article/VernacularTitle"),
        abstract=_abstract(root, "MedlineCitation/Article/Abstract/AbstractText"),
        authors=_authors(root, "MedlineCitation/Article/AuthorList/Author"),
        journal=text("Article/Journal/Title") or None,
        year=_year(root.find("MedlineCitation/Article/Journal/JournalIssue/PubDate")),
        volume=text("Article/Journal/JournalIssue/Volume") or None,
        issue=text("Article/Journal/JournalIssue/Issue") or None,
        pages=text("Article/Pagination/MedlinePgn") or None,
        species=species_of(texts_of(root, "MedlineCitation/MeshHeadingList/*/DescriptorName")),
        publication_types=types,
        notices=notices,
        retracted="Retracted Publication" in types
        or any(n.type == "RetractionIn" for n in notices),
    )


def _book(root: Element) -> Record:
    def text(path: str) -> str:
        return text_of(root.find(f"BookDocument/{path}"))

    types = texts_of(root, "BookDocument/PublicationType")
    return make_record(
        source="pubmed",
        pmid=text("PMID"),
        doi=text("ArticleIdList/ArticleId[@IdType='doi']") or None,
        title=text("ArticleTitle") or text("Book/BookTitle"),
        abstract=_abstract(root, "BookDocument/Abstract/AbstractText"),
        authors=_authors(root, "BookDocument/AuthorList[@Type='authors']/Author")
        or _authors(root, "BookDocument/Book/AuthorList[@Type='authors']/Author"),
        journal=text("Book/BookTitle") or None,
        year=_year(root.find("BookDocument/Book/PubDate")),
        publication_types=types,
        retracted="Retracted Publication" in types,
    )


def _abstract(root: Element, path: str) -> str:
    return labelled(*((part.get("Label", ""), text_of(part)) for part in root.iterfind(path)))


def _authors(root: Element, path: str) -> list[str]:
    names = ("CollectiveName", "LastName", "Initials")
    return [
        " ".join(filter(None, (text_of(author.find(name)) for name in names)))
        for author in root.iterfind(path)
    ]


def _year(date: Element | None) -> int | None:
    """From `Year`, or from a `MedlineDate` such as "1978 Jul-Sep"."""
    found = re.search(r"\d{4}", text_of(date))
    return int(found[0]) if found else None

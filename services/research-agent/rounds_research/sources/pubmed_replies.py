"""Reads the replies of PubMed's E-utilities, which report most errors under HTTP 200. No I/O."""

import json
import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from rounds_contracts.records import Notice, Record
from rounds_research.records import make_record
from rounds_shared.retry import OutsideError

_NOT_NOTICES = ("CommentIn", "CommentOn", "Cites")
_MATHML = "{http://www.w3.org/1998/Math/MathML}"


@dataclass(frozen=True)
class Hits:
    total: int
    pmids: list[str]
    dropped: list[str]
    """Terms that PubMed does not know, and searched without."""
    translation: str | None


def read_search(body: bytes) -> Hits:
    try:
        return _json_hits(body) if body.lstrip().startswith(b"{") else _xml_hits(body)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise OutsideError("its reply is malformed", passing=True) from error


def _json_hits(body: bytes) -> Hits:
    # An error's text can hold a raw line break.
    reply = json.loads(body, strict=False)
    if error := reply.get("error") or reply["esearchresult"].get("ERROR"):
        raise _reported(error)
    result = reply["esearchresult"]
    errors = result.get("errorlist", {})
    dropped = [*errors.get("phrasesnotfound", []), *errors.get("fieldsnotfound", [])]
    pmids = [str(int(pmid)) for pmid in result["idlist"]]
    return Hits(int(result["count"]), pmids, dropped, result.get("querytranslation") or None)


def _xml_hits(body: bytes) -> Hits:
    root = _parse(body, "eSearchResult")
    return Hits(
        total=int(root.findtext("Count", "")),
        pmids=[str(int(_text(pmid))) for pmid in root.iterfind("IdList/Id")],
        dropped=[_text(term) for term in root.iterfind("ErrorList/*")],
        translation=root.findtext("QueryTranslation") or None,
    )


def read_records(body: bytes) -> list[Record]:
    root = _parse(body, "PubmedArticleSet")
    readers = {"PubmedArticle": _article, "PubmedBookArticle": _book}
    return [readers[child.tag](child) for child in root if child.tag in readers]


def _parse(body: bytes, expected: str) -> Element:
    try:
        root: Element = ElementTree.fromstring(body)
    except (ParseError, DefusedXmlException) as error:
        raise OutsideError("its reply is cut off or malformed", passing=True) from error
    if (reported := next(root.iter("ERROR"), None)) is not None:
        raise _reported(_text(reported))
    if root.tag != expected:
        raise OutsideError("its reply is not an E-utilities result", passing=True)
    return root


def _reported(error: str) -> OutsideError:
    return OutsideError(f"it reported: {' '.join(error.split())[:200]}", passing=True)


def _article(root: Element) -> Record:
    def text(path: str) -> str:
        return _text(root.find(f"MedlineCitation/{path}"))

    types = _texts(root, "MedlineCitation/Article/PublicationTypeList/PublicationType")
    notices = [
        Notice(type=kind, pmid=_text(notice.find("PMID")) or None)
        for notice in root.iterfind("MedlineCitation/CommentsCorrectionsList/*")
        if (kind := notice.get("RefType", "Cites")) not in _NOT_NOTICES
    ]
    # The reference list holds other papers' ids, so only these paths are the record's own.
    own = "PubmedData/ArticleIdList/ArticleId"
    doi = _text(root.find(f"{own}[@IdType='doi']")) or text("Article/ELocationID[@EIdType='doi']")
    return make_record(
        source="pubmed",
        pmid=text("PMID"),
        pmcid=_text(root.find(f"{own}[@IdType='pmc']")) or None,
        doi=doi or None,
        title=text("Article/ArticleTitle") or text("Article/VernacularTitle"),
        abstract=_abstract(root, "MedlineCitation/Article/Abstract/AbstractText"),
        authors=_authors(root, "MedlineCitation/Article/AuthorList/Author"),
        journal=text("Article/Journal/Title") or None,
        year=_year(root.find("MedlineCitation/Article/Journal/JournalIssue/PubDate")),
        publication_types=types,
        notices=notices,
        retracted="Retracted Publication" in types
        or any(n.type == "RetractionIn" for n in notices),
    )


def _book(root: Element) -> Record:
    def text(path: str) -> str:
        return _text(root.find(f"BookDocument/{path}"))

    types = _texts(root, "BookDocument/PublicationType")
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
    parts = ((part.get("Label"), _text(part)) for part in root.iterfind(path))
    return "\n".join(f"{label}: {text}" if label else text for label, text in parts if text)


def _authors(root: Element, path: str) -> list[str]:
    names = ("CollectiveName", "LastName", "Initials")
    return [
        " ".join(filter(None, (_text(author.find(name)) for name in names)))
        for author in root.iterfind(path)
    ]


def _year(date: Element | None) -> int | None:
    """From `Year`, or from a `MedlineDate` such as "1978 Jul-Sep"."""
    found = re.search(r"\d{4}", _text(date))
    return int(found[0]) if found else None


def _texts(root: Element, path: str) -> list[str]:
    return [_text(element) for element in root.iterfind(path)]


def _text(element: Element | None) -> str:
    return "" if element is None else " ".join(_flat(element).split())


def _flat(element: Element) -> str:
    """Exponents and fractions stay visible: 10<sup>9</sup> is not 109."""
    if element.tag.startswith(_MATHML) and len(element):
        joint = {"msup": "^", "mfrac": "/"}.get(element.tag.removeprefix(_MATHML), "")
        return joint.join(_flat(child).strip() for child in element)
    text = element.text or ""
    for child in element:
        inner = _flat(child)
        raised = child.tag == "sup" and text[-1:].isdigit() and re.match(r"\W?\d", inner)
        text += ("^" if raised else "") + inner + (child.tail or "")
    return text

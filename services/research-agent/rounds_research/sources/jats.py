"""An article's full text, from JATS. No I/O."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from rounds_research.sources.base import joined, labelled
from rounds_research.sources.markup import parse_xml, text_of
from rounds_shared.retry import OutsideError

_FLOATS = ("table-wrap", "fig")
_NOT_PROSE = ("title", "label", "ref-list", "supplementary-material")


def read_full_text(body: bytes) -> str:
    """A `SECTION: text` line for each paragraph and table row. Empty if the text is not open."""
    root = parse_xml(body)
    if root.tag == "errorBean":
        return ""
    article = next(root.iter("article"), None)
    if article is None:
        raise OutsideError("its reply is not an article", passing=True)
    # Not `back`, whose reference list would make other papers' titles quotable as this one's.
    kept = [*article.iterfind("body"), *article.iterfind("floats-group")]
    return labelled(*(line for part in kept for line in _lines(part, "")))


def _lines(section: Element, label: str) -> Iterator[tuple[str, str]]:
    for child in section:
        if child.tag == "sec":
            title = text_of(child.find("title")).rstrip(":.").upper()
            yield from _lines(child, joined(label, title, by=" / "))
        elif child.tag not in _NOT_PROSE:
            if child.tag not in _FLOATS:
                yield label or "TEXT", text_of(child)
            for inner in child.iter():
                if inner.tag in _FLOATS:
                    yield from _float(inner)


def _float(element: Element) -> Iterator[tuple[str, str]]:
    unnamed = "FIGURE" if element.tag == "fig" else "TABLE"
    label = text_of(element.find("label")).rstrip(":.").upper() or unnamed
    yield label, text_of(element.find("caption"))
    for row in element.iter("tr"):
        yield label, " | ".join(text_of(cell) for cell in row)
    yield label, text_of(element.find("table-wrap-foot"))

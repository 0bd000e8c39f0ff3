"""The text in a source's XML. No I/O."""

import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from rounds_shared.retry import OutsideError

_MATHML = "{http://www.w3.org/1998/Math/MathML}"
_SET_APART = {"p", "title", "label", "list-item", "break", "term", "def", "disp-formula"}
# A formula's TeX source repeats its MathML. Tables and figures are read apart from the paragraph.
_LEFT_OUT = {"tex-math", "table-wrap", "fig"}


def parse_xml(body: bytes) -> Element:
    try:
        root: Element = ElementTree.fromstring(body)
    except (ParseError, DefusedXmlException) as error:
        raise OutsideError("its reply is cut off or malformed", passing=True) from error
    return root


def texts_of(root: Element, path: str) -> list[str]:
    return [text_of(element) for element in root.iterfind(path)]


def text_of(element: Element | None) -> str:
    return "" if element is None else " ".join(_flat(element).split())


def _flat(element: Element) -> str:
    """Exponents and fractions stay visible: 10<sup>9</sup> is not 109."""
    if element.tag.startswith(_MATHML) and len(element):
        joint = {"msup": "^", "mfrac": "/"}.get(element.tag.removeprefix(_MATHML), "")
        return joint.join(_flat(child).strip() for child in element)
    text = element.text or ""
    for child in element:
        inner = "" if child.tag in _LEFT_OUT else _flat(child)
        if child.tag in _SET_APART:
            inner = f" {inner} "
        elif _cites(child) and text[-1:] not in ("[", "(", ""):
            # Or "in 2019.<sup>12</sup>" would hold the number 2019.12.
            inner = f" {inner}"
        elif child.tag == "sup" and text[-1:].isdigit() and re.match(r"\W?\d", inner):
            inner = f"^{inner}"
        text += inner + (child.tail or "")
    return text


def _cites(element: Element) -> bool:
    mark = element.find("xref") if element.tag == "sup" else element
    return mark is not None and mark.get("ref-type") == "bibr"

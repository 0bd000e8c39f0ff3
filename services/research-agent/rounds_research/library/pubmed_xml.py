"""PubMed's XML, read a record at a time."""

from collections.abc import Iterator
from typing import TextIO
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from rounds_contracts.records import Skipped
from rounds_research.library.fields import Item
from rounds_research.sources.pubmed_replies import RECORD_TAGS, read_record


def read_pubmed_xml(text: TextIO) -> Iterator[Item]:
    skipped_lines = _skip_blank_start(text)
    count, root = 0, None
    try:
        for event, element in ElementTree.iterparse(text, ("start", "end")):
            root = element if root is None else root
            if event == "end" and element.tag in RECORD_TAGS:
                count += 1
                yield _item(element, count)
                root.clear()
    except ParseError as error:
        reason = "the XML is broken or cut off here, so nothing after it was read"
        yield Skipped(where=f"line {error.position[0] + skipped_lines}", reason=reason)
    except DefusedXmlException:
        yield Skipped(where="the whole file", reason="it declares entities, which are not read")


def _skip_blank_start(text: TextIO) -> int:
    """XML allows nothing before its declaration. Gives the number of lines passed."""
    lines, place = 0, text.tell()
    while (char := text.read(1)).isspace():
        lines, place = lines + (char == "\n"), text.tell()
    text.seek(place)
    return lines


def _item(element: Element, count: int) -> Item:
    where = f"record {count}"
    try:
        record = read_record(element)
    except RecursionError:
        return Skipped(where=where, reason="its markup is nested too deeply")
    if not record.pmid:
        return Skipped(where=where, reason="its PMID is missing or is not a number")
    if not record.title:
        return Skipped(where=where, reason="it has no title")
    return record.model_copy(update={"source": "library"})

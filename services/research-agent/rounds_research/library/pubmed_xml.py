"""PubMed's XML, read a record at a time."""

from collections.abc import Iterator
from typing import TextIO
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from rounds_contracts import limits
from rounds_contracts.records import Skipped
from rounds_research.library.fields import Item, too_long_in_file
from rounds_research.sources.pubmed_replies import RECORD_TAGS, read_record


class _RecordTooLongError(Exception):
    pass


class _Metered:
    """The parser holds all that it has read since the last record ended."""

    def __init__(self, text: TextIO) -> None:
        self._text, self.held = text, 0

    def read(self, size: int = -1, /) -> str:
        if self.held > limits.RECORD_SOURCE_CHARS:
            raise _RecordTooLongError
        self.held += len(piece := self._text.read(size))
        return piece


def read_pubmed_xml(text: TextIO) -> Iterator[Item]:
    skipped_lines = _skip_blank_start(text)
    count, root, source = 0, None, _Metered(text)
    try:
        for event, element in ElementTree.iterparse(source, ("start", "end")):
            root = element if root is None else root
            if event == "end" and element.tag in RECORD_TAGS:
                count += 1
                yield _item(element, count)
                root.clear()
                source.held = 0
    except _RecordTooLongError:
        reason = f"{too_long_in_file()}, so nothing after it was read"
        yield Skipped(where=f"record {count + 1}", reason=reason)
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

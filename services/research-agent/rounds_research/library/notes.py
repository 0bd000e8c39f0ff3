"""A Markdown or text file, which becomes one record. No I/O."""

import re
from collections.abc import Iterator
from typing import TextIO

from rounds_contracts import limits
from rounds_research.library.fields import Item, too_long
from rounds_research.records import make_record

TITLE_CHARS = 200
_FRONT_MATTER = re.compile(r"---\n(?:.*\n){1,40}?---\n")


def read_note(file: TextIO) -> Iterator[Item]:
    whole = file.read(limits.RECORD_CHARS + 1)
    text = whole.strip()
    front = _FRONT_MATTER.match(text)
    first = text[front.end() if front else 0 :].lstrip().partition("\n")[0]
    named = re.search(r"^title:[ \t]*(\S.*)", front[0], re.MULTILINE) if front else None
    title = (named[1] if named else first).strip("#\"' \t")[:TITLE_CHARS] or "Untitled note"
    if len(whole) > limits.RECORD_CHARS:
        yield too_long(title)
        return
    yield make_record(
        source="library", title=title, abstract=text, full_text_at=0, publication_types=["Note"]
    )

"""A Markdown or text file, which becomes one record. No I/O."""

import re
from collections.abc import Iterator

from rounds_research.library.fields import Item
from rounds_research.records import make_record

TITLE_CHARS = 200
_FRONT_MATTER = re.compile(r"---\n(?:.*\n){1,40}?---\n")


def read_note(text: str) -> Iterator[Item]:
    text = re.sub(r"\r\n?", "\n", text).strip()
    front = _FRONT_MATTER.match(text)
    first = text[front.end() if front else 0 :].lstrip().partition("\n")[0]
    named = re.search(r"^title:[ \t]*(\S.*)", front[0], re.MULTILINE) if front else None
    title = (named[1] if named else first).strip("#\"' \t")[:TITLE_CHARS] or "Untitled note"
    yield make_record(source="library", title=title, abstract=text, publication_types=["Note"])

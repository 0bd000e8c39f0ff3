"""A PDF's text, which becomes one record."""

import logging
import re
from typing import BinaryIO

from pypdf import PdfReader
from pypdf.errors import FileNotDecryptedError

from rounds_contracts import limits
from rounds_research.library.fields import Item, UnreadableError, doi_in, too_long
from rounds_research.records import make_record

TITLE_CHARS = 300
# A scan may still have a page number or a library's stamp as text.
FEWEST_CHARS_A_PAGE = 20
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
# What programs put in the title when the author gave none.
_NO_TITLE = re.compile(r"\S*$|Microsoft Word|untitled|.*\.(docx?|pdf|indd|qxd|dvi)$", re.IGNORECASE)

# Its warnings about a file's flaws can quote the user's document.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def read_pdf(file: BinaryIO) -> Item:
    try:
        reader = PdfReader(file)
        about = {
            name.lower(): str(value.get_object()) for name, value in (reader.metadata or {}).items()
        }
        pages = _pages(reader)
    except FileNotDecryptedError:
        raise UnreadableError("is a PDF that needs a password") from None
    # A damaged file can make pypdf raise nearly anything.
    except Exception as error:
        raise UnreadableError("is a PDF that is damaged or cut off") from error
    text = "\n\n".join(filter(None, pages))
    if len(text) < FEWEST_CHARS_A_PAGE * max(1, len(pages) // 2):
        raise UnreadableError("is a PDF with no text, such as a scan: run OCR on it first")
    named = " ".join(about.get("/title", "").split())
    title = (text.partition("\n")[0] if _NO_TITLE.match(named) else named)[:TITLE_CHARS]
    if len(text) > limits.RECORD_CHARS:
        return too_long(title)
    return make_record(
        source="library",
        title=title,
        abstract=text,
        full_text_at=0,
        # Only the publisher's own metadata: a DOI on the page may be that of a cited paper.
        doi=doi_in(about.get("/doi") or about.get("/subject", "")),
    )


def _pages(reader: PdfReader) -> list[str]:
    """Stops once the text is too long for a record."""
    pages, chars = [], 0
    for page in reader.pages:
        pages.append(_tidy(page.extract_text()))
        if (chars := chars + len(pages[-1])) > limits.RECORD_CHARS:
            break
    return pages


def _tidy(text: str) -> str:
    """Joins words that were split at a line's end, so that they can be found and quoted."""
    # A broken font can map to half of a surrogate pair, which cannot be stored.
    text = text.encode(errors="replace").decode().translate(_LIGATURES)
    text = "\n".join(" ".join(line.split()) for line in text.splitlines()).strip()
    return re.sub(r"(?<=[a-z])[-\xad]\n(?=[a-z])", "", text)

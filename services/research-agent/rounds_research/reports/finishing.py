"""Which of an agent's files are reports, and so end with a closing part."""

from pathlib import PurePosixPath

from rounds_contracts.citations import find_ids
from rounds_research.evidence import Evidence
from rounds_research.files.shelf import Shelf
from rounds_research.reports.searches import searches_of


def is_markdown(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in (".md", ".markdown")


async def finished(evidence: Evidence, shelf: Shelf, path: str, text: str) -> str:
    """A report is Markdown that cites a source, or is under reports/ even if it found none."""
    if is_markdown(path) and (PurePosixPath(path).parts[0] == "reports" or find_ids(text)):
        return await evidence.closed(shelf.workspace, text, await searches_of(shelf))
    return text

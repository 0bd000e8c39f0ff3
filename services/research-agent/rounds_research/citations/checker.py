"""Gets the records that a text cites, and checks it in a thread, off the event loop."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from rounds_contracts import limits
from rounds_contracts.checks import Check, Checked, CheckedClaim, Reviewed
from rounds_contracts.citations import cited_ids
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import Record
from rounds_research.citations import review
from rounds_research.citations.lookup import look_up
from rounds_research.citations.verdicts import bracketed_ids, check
from rounds_research.reports.closing import FIRST_LINE, LAST_LINE
from rounds_research.sources.base import Source

Find = Callable[[str, Sequence[str]], Awaitable[dict[str, Record]]]
"""Those of the ids that a workspace has retrieved or imported."""

IDS_ONLY = "In the part that is built from the ledger, only ids were checked."

# Its own, so that long texts from outside cannot take the threads that agents' turns need.
_CHECKING = ThreadPoolExecutor(max_workers=2, thread_name_prefix="check")


async def reviewed(find: Find, workspace: str, text: str, *, ids_only: bool = False) -> Reviewed:
    """An agent's text. Nothing is looked up: an id that it never retrieved is from memory."""
    # Most texts are short and cite nothing, and those should not cost a thread.
    if len(text) <= limits.MESSAGE_CHARS and not cited_ids(text):
        return Reviewed(text=review.without_notes(text))
    text = await asyncio.to_thread(review.without_notes, text)
    known = await find(workspace, await asyncio.to_thread(cited_ids, text))
    return await asyncio.to_thread(review.review, text, known, ids_only=ids_only)


async def checked(find: Find, sources: Mapping[str, Source], wanted: Check) -> Checked:
    """Anyone's text."""
    text = await asyncio.to_thread(review.without_notes, wanted.text)
    ids = await asyncio.to_thread(cited_ids, text)
    known = await find(wanted.workspace, ids)
    if sum(len(record.abstract) for record in known.values()) > limits.CITED_CHARS:
        limit = f"the limit of {limits.CITED_CHARS:,} characters"
        message = f"The cited records are over {limit}. Check the text in parts."
        raise RoundsError(Code.LIMIT_EXCEEDED, message, "text")
    outside = await look_up(
        sources if wanted.look_up else {}, [name for name in ids if name not in known]
    )
    loop = asyncio.get_running_loop()
    claims = await loop.run_in_executor(_CHECKING, _claims, text, known | outside.records)
    return Checked(claims=claims, warnings=outside.warnings + [IDS_ONLY] * (FIRST_LINE in text))


def _claims(text: str, known: dict[str, Record]) -> list[CheckedClaim]:
    """The part of a report that is built from the ledger lists facts that no abstract states."""
    head, _, rest = text.partition(FIRST_LINE)
    built, _, tail = rest.partition(LAST_LINE)
    # Blank lines stand in for the other part, so that each claim keeps its line's number.
    written = head + "\n" * built.count("\n") + tail
    listed = check("\n" * head.count("\n") + built, known, ids_only=True)
    claims = [claim for _, claim in check(written, known)]
    claims += [claim for _, claim in listed if claim.failed and bracketed_ids(claim.text)]
    return sorted(claims, key=lambda claim: claim.line)

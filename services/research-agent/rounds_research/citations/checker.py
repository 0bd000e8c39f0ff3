"""Gets the records that a text cites, and checks it in a thread, off the event loop."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from rounds_contracts import limits
from rounds_contracts.checks import Check, Checked, CheckedClaim, Reviewed
from rounds_contracts.citations import cited_ids
from rounds_contracts.records import Record
from rounds_research.citations import review
from rounds_research.citations.verdicts import check
from rounds_shared.retry import OutsideError

Find = Callable[[str, Sequence[str]], Awaitable[dict[str, Record]]]
"""Those of the ids that a workspace has retrieved or imported."""
LookUp = Callable[[Sequence[str]], Awaitable[dict[str, Record]]]
"""Those of the ids that an outside source has. Stores nothing, and may raise `OutsideError`."""

LOOK_UP_SECONDS = 15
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


async def checked(find: Find, look_up: LookUp, wanted: Check) -> Checked:
    """Anyone's text."""
    text = await asyncio.to_thread(review.without_notes, wanted.text)
    ids = await asyncio.to_thread(cited_ids, text)
    known = await find(wanted.workspace, ids)
    found, warnings = await _looked_up(look_up, [name for name in ids if name not in known])
    written, built = review.split_report(text)
    loop = asyncio.get_running_loop()
    claims = await loop.run_in_executor(_CHECKING, _claims, written, built, known | found)
    return Checked(claims=claims, warnings=[*warnings, IDS_ONLY] if built else warnings)


async def _looked_up(look_up: LookUp, ids: Sequence[str]) -> tuple[dict[str, Record], list[str]]:
    """The records, and a warning for each reason why a real one may be missing."""
    most, warnings = limits.LOOKED_UP_IDS, []
    if len(ids) > most:
        warnings.append(f"Only the first {most} of {len(ids):,} unknown ids were looked up.")
    try:
        async with asyncio.timeout(LOOK_UP_SECONDS):
            return await look_up(ids[:most]) if ids else {}, warnings
    except (OutsideError, TimeoutError) as error:
        why = str(error) or "it did not answer in time"
        return {}, [f"The look-up of unknown ids failed ({why}), so they may well be real."]


def _claims(written: str, built: str, known: dict[str, Record]) -> list[CheckedClaim]:
    """The part that is built from the ledger lists facts that no abstract states."""
    listed = check("\n" * written.count("\n") + built, known, ids_only=True)
    claims = [claim for _, claim in check(written, known)]
    return claims + [claim for _, claim in listed if claim.failed]

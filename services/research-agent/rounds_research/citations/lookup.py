"""Asks the outside sources about ids that a workspace lacks. Nothing enters its ledger."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rounds_contracts import limits
from rounds_contracts.citations import find_ids
from rounds_contracts.records import SOURCE_NAMES, Record
from rounds_research.records import all_ids
from rounds_research.sources.base import Source
from rounds_shared.retry import OutsideError

SECONDS = 20
# Some sources take the ids in a URL.
IDS_AT_ONCE = 50


@dataclass
class LookedUp:
    records: dict[str, Record] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    """Each is a reason why a real record may be missing."""


async def look_up(sources: Mapping[str, Source], ids: Sequence[str]) -> LookedUp:
    """What was found stays found if a source fails or the time runs out."""
    result, most = LookedUp(), limits.LOOKED_UP_IDS
    if len(ids) > most:
        result.warnings.append(f"Only the first {most} of {len(ids):,} unknown ids were looked up.")
    wanted = [name for name in ids[:most] if find_ids(name) == [name]]
    try:
        async with asyncio.timeout(SECONDS):
            for name, source in sources.items():
                missing = [cited for cited in wanted if cited not in result.records]
                await _ask(SOURCE_NAMES[name], source, missing, result)
    except TimeoutError:
        result.warnings.append(f"The look-up stopped after {SECONDS} s; an unknown id may be real.")
    return result


async def _ask(name: str, source: Source, ids: Sequence[str], result: LookedUp) -> None:
    try:
        for start in range(0, len(ids), IDS_AT_ONCE):
            batch = ids[start : start + IDS_AT_ONCE]
            for record in await source.look_up(batch):
                result.records |= {cited: record for cited in all_ids(record) if cited in batch}
    except OutsideError as error:
        result.warnings.append(f"{name} failed ({error}), so an unknown id may be real.")

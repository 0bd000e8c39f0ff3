"""Asks the outside sources about ids that a workspace lacks. Nothing enters its ledger."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from rounds_contracts import limits
from rounds_contracts.citations import find_ids
from rounds_contracts.records import SOURCE_NAMES, Record
from rounds_research.sources.base import Source
from rounds_research.sources.pubmed import PubMed
from rounds_shared.retry import OutsideError

SECONDS, AT_ONCE = 20, 4


@dataclass
class LookedUp:
    records: dict[str, Record] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    """Each is a reason why a real record may be missing."""


async def look_up(sources: Mapping[str, Source], ids: Sequence[str]) -> LookedUp:
    """What was found stays found if a source fails or the time runs out."""
    result, working, most = LookedUp(), dict(sources), limits.LOOKED_UP_IDS
    if len(ids) > most:
        result.warnings.append(f"Only the first {most} of {len(ids):,} unknown ids were looked up.")
    wanted = [name for name in ids[:most] if find_ids(name) == [name]]
    try:
        async with asyncio.timeout(SECONDS):
            left = iter(await _ask_pubmed(working, wanted, result))
            await asyncio.gather(*(_ask_each(working, left, result) for _ in range(AT_ONCE)))
    except TimeoutError:
        result.warnings.append(f"The look-up stopped after {SECONDS} s; an unknown id may be real.")
    return result


async def _ask_pubmed(working: dict[str, Source], ids: list[str], result: LookedUp) -> list[str]:
    """It takes all the PMIDs in one request, and has the last word on them. Gives the other ids."""
    pubmed, pmids = working.pop("pubmed", None), [n for n in ids if n.startswith("PMID:")]
    if not isinstance(pubmed, PubMed):
        return ids
    try:
        records = await pubmed.fetch([name.removeprefix("PMID:") for name in pmids])
    except OutsideError as error:
        result.warnings.append(_failed("pubmed", error))
        return ids
    result.records |= {record.id: record for record in records}
    return [name for name in ids if name not in pmids]


async def _ask_each(working: dict[str, Source], ids: Iterator[str], result: LookedUp) -> None:
    """A source that fails is not asked again."""
    for cited in ids:
        for name, source in list(working.items()):
            try:
                if record := await source.look_up(cited):
                    result.records[cited] = record
                    break
            except OutsideError as error:
                if working.pop(name, None):
                    result.warnings.append(_failed(name, error))


def _failed(name: str, error: OutsideError) -> str:
    return f"{SOURCE_NAMES[name]} failed ({error}), so an unknown id may be real."

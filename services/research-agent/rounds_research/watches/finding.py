"""Asks a watch's sources what they have now. Stores nothing."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from rounds_contracts.records import SOURCE_NAMES, Record
from rounds_contracts.watches import Watch
from rounds_research.sources.base import Found, Source
from rounds_shared.retry import OutsideError

# Date filters work in whole days, and a record can be indexed some days after its date.
OVERLAP = timedelta(days=7)
MOST = {"pubmed": 1000, "europepmc": 1000, "ctgov": 5000, "openfda": 200}
PAPERS = ("pubmed", "europepmc")
IDS_PER_REQUEST = 100

LookUp = Callable[[Sequence[str]], Awaitable[list[Record]]]


@dataclass
class Findings:
    by_source: dict[str, Found] = field(default_factory=dict)
    failed: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def fail(self, name: str, what: str, error: Exception) -> None:
        self.failed.append(name)
        self.warnings.append(f"{what} could not be checked ({error}).")


async def search(
    watch: Watch, sources: Mapping[str, Source], tracked: Sequence[str], now: datetime
) -> Findings:
    """Trials and labels are listed whole, since they can change with no new date."""
    findings = Findings()

    async def ask(name: str) -> Found:
        if name not in sources:
            raise OutsideError("it is not in ROUNDS_SOURCES")
        since = (watch.checked.get(name, now) - OVERLAP).date() if name in PAPERS else None
        found = await sources[name].search(watch.query, MOST[name], since)
        if found.partial:
            raise OutsideError("part of its reply is missing")
        if name == "ctgov":
            # An edit can take a trial out of the search's results.
            listed = {record.id for record in found.records}
            lost = [nct for nct in tracked if nct not in listed]
            found.records.extend(await in_batches(sources[name].look_up, lost))
        return found

    names = [name for name in watch.sources or [] if name in MOST]
    outcomes = await asyncio.gather(*map(ask, names), return_exceptions=True)
    for name, outcome in zip(names, outcomes, strict=True):
        if isinstance(outcome, OutsideError):
            findings.fail(name, SOURCE_NAMES[name], outcome)
        elif isinstance(outcome, BaseException):
            raise outcome
        else:
            findings.by_source[name] = outcome
            findings.warnings += outcome.warnings
            if is_cut(name, outcome):
                limit = f"{MOST[name]:,} records that a watch follows there"
                findings.warnings.append(
                    f"{SOURCE_NAMES[name]} has more than the {limit}: narrow it."
                )
    return findings


def is_cut(name: str, found: Found) -> bool:
    return found.total > MOST[name]


async def in_batches(look_up: LookUp, ids: Sequence[str]) -> list[Record]:
    starts = range(0, len(ids), IDS_PER_REQUEST)
    return [record for at in starts for record in await look_up(ids[at : at + IDS_PER_REQUEST])]

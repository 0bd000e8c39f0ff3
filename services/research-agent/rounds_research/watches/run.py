"""One run of a watch: from what it remembers and what its sources say, to its news."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from rounds_contracts.records import Record
from rounds_contracts.watches import RunResult, Watch
from rounds_research.evidence import Evidence
from rounds_research.records import all_ids
from rounds_research.sources.base import Found, Source
from rounds_research.watches import digest, finding, news, schedule
from rounds_research.watches.finding import Findings
from rounds_research.watches.news import Item, Kind, Memory
from rounds_shared.retry import OutsideError

NOTICES = "notices"
FAILURES_TOLD = 3


@dataclass(frozen=True)
class Past:
    seen: Memory
    notices: Memory
    """Shared by all of the agent's watches, so that a retraction is told once."""
    ignored: Collection[str]
    relied_on: Sequence[str]
    """The ids of papers that the agent has cited or the user has imported."""


@dataclass(frozen=True)
class Outcome:
    watch: Watch
    items: list[Item]
    result: RunResult

    @property
    def is_urgent(self) -> bool:
        return any(item.kind == Kind.SAFETY for item in self.items)


class Runner:
    def __init__(self, sources: Mapping[str, Source], evidence: Evidence) -> None:
        self._sources, self._evidence = sources, evidence

    async def run(self, workspace: str, watch: Watch, past: Past, now: datetime) -> Outcome:
        """Updates `past`. The run counts only once the caller has stored that."""
        trials = [key for key in past.seen.known if key.startswith("NCT")]
        findings = await finding.search(watch, self._sources, trials, now)
        items = [
            item
            for name, found in findings.by_source.items()
            for item in _news(watch, name, found, past.seen)
            if not any(cited in past.ignored for cited in all_ids(item.record))
        ]
        try:
            items += await self._notices(workspace, watch, past)
        except OutsideError as error:
            findings.fail(NOTICES, "Retractions", error)
        await self._evidence.enter(workspace, [item.record for item in items])
        after = _advanced(watch, findings, now)
        told = [digest.digest(watch.query, items)] if items else []
        told += _remarks(watch, after, now, has_news=bool(items))
        return Outcome(after, items, _result(items, findings, "\n\n".join(told)))

    async def _notices(self, workspace: str, watch: Watch, past: Past) -> list[Item]:
        async def look_up(ids: Sequence[str]) -> list[Record]:
            return list((await self._evidence.look_up_unknown(ids)).values())

        stored = await self._evidence.find(workspace, past.relied_on)
        items = []
        for record in await finding.in_batches(look_up, list(stored)):
            had = next((stored[i] for i in all_ids(record) if i in stored), record)
            # An old erratum is no news. A retraction is, unless it was known from the start.
            known = news.notices_of(had) if NOTICES not in watch.checked else {}
            errata = news.notices_of(record if had.source == "library" else had)["errata"]
            items += news.of_notices(record, past.notices, known | {"errata": errata})
        return items


def abandoned(watch: Watch, now: datetime) -> Outcome:
    """In place of a run that never comes to its end."""
    warning = "Nothing could be checked, because the run keeps crashing. See research-agent's log."
    findings = Findings(failed=[*(watch.sources or []), NOTICES], warnings=[warning])
    after = _advanced(watch, findings, now)
    told = _remarks(watch, after, now, has_news=False)
    return Outcome(after, [], _result([], findings, "\n\n".join(told)))


def _news(watch: Watch, name: str, found: Found, seen: Memory) -> list[Item]:
    items: list[Item] = []
    for record in found.records:
        if record.nct:
            items += news.of_trial(record, seen, watch)
        else:
            items += news.of_fda(record, seen) if record.fda else news.of_paper(record, seen)
    if name not in watch.checked:
        return []
    if name in finding.PAPERS or not finding.is_cut(name, found):
        return items
    # Of a list that is cut, an old record can come into view.
    since = (watch.checked[name] - finding.OVERLAP).date().isoformat()
    return [item for item in items if item.change or (item.record.updated or "") >= since]


def _advanced(watch: Watch, findings: Findings, now: datetime) -> Watch:
    """A source that failed keeps its date, so the next run covers the gap."""
    answered = [name for name in (*findings.by_source, NOTICES) if name not in findings.failed]
    failures = watch.failures + 1 if findings.failed else 0
    update = {
        "checked": watch.checked | dict.fromkeys(answered, now),
        "last_success": watch.last_success if failures else now,
        "failures": failures,
        "warnings": findings.warnings,
        "runs": watch.runs + 1,
        "next_run": schedule.next_try(watch, failures, now),
    }
    return watch.model_copy(update=update)


def _remarks(before: Watch, after: Watch, now: datetime, *, has_news: bool) -> list[str]:
    """What the user must know to trust this watch's silence."""
    name = digest.name(after.query)
    remarks = []
    if schedule.is_overdue(before, now):
        remarks.append(
            f"The watch {name} was overdue since {before.next_run:%Y-%m-%d}, and ran now."
        )
    if after.failures % (10 * FAILURES_TOLD) == FAILURES_TOLD:
        last = f"{after.last_success:%Y-%m-%d}" if after.last_success else "never"
        remarks.append(f"The watch {name} has failed {after.failures} times. Last success: {last}.")
    elif before.failures >= FAILURES_TOLD and not after.failures:
        remarks.append(f"The watch {name} works again.")
    elif not after.failures and after.warnings and after.warnings != before.warnings:
        remarks.append(f"The watch {name} may miss news.")
    return (
        [" ".join([*remarks, *after.warnings])] if remarks or (has_news and after.warnings) else []
    )


def _result(items: Sequence[Item], findings: Findings, told: str) -> RunResult:
    changes = [item.change for item in items if item.change]
    return RunResult(
        new=[item.record.id for item in items if not item.change],
        changed=[change for change in changes if change.field != "retracted"],
        retracted=[change.id for change in changes if change.field == "retracted"],
        failed=findings.failed,
        warnings=findings.warnings,
        digest=told,
    )

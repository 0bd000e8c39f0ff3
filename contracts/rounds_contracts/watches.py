"""Watches: searches that an agent repeats on a schedule, to report only what has changed."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from rounds_contracts.agents import AgentRef, InWorkspace
from rounds_contracts.base import Frozen, SearchQuery
from rounds_contracts.subjects import RESEARCH, Nothing, Query

MOST_WATCHES = 100
# A run pages through its sources within their rate limits.
RUN_SECONDS = 280.0


def _code(given: Any) -> Any:
    """ClinicalTrials.gov's spelling of "3", "Phase III" or "not yet recruiting"."""
    code = re.sub(r"[\s,-]+", "_", str(given).strip().upper())
    phase = re.fullmatch(r"(?:PHASE_?)?([1-4]|I{1,3}|IV)", code)
    numerals = {"I": "1", "II": "2", "III": "3", "IV": "4"}
    return f"PHASE{numerals.get(phase[1], phase[1])}" if phase else code


Phase = Literal["EARLY_PHASE1", "PHASE1", "PHASE2", "PHASE3", "PHASE4", "NA"]
TrialStatus = Literal[
    "NOT_YET_RECRUITING",
    "RECRUITING",
    "ENROLLING_BY_INVITATION",
    "ACTIVE_NOT_RECRUITING",
    "COMPLETED",
    "SUSPENDED",
    "TERMINATED",
    "WITHDRAWN",
    "AVAILABLE",
    "UNKNOWN",
]
AgeGroup = Literal["CHILD", "ADULT", "OLDER_ADULT"]
Short = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class WatchSpec(Frozen):
    """The lists narrow the trials that are reported. An empty one allows all."""

    query: SearchQuery = Field(description="Key terms, or a PubMed strategy")
    sources: list[Short] | None = Field(None, description="Leave out to watch them all")
    cron: Short = Field("0 8 * * 1", description="Five fields. Default: Mondays at 8.")
    timezone: Short | None = Field(
        None, description="Such as Europe/Berlin. Default: the server's."
    )
    phases: list[Annotated[Phase, BeforeValidator(_code)]] = Field([], description="Such as PHASE3")
    statuses: list[Annotated[TrialStatus, BeforeValidator(_code)]] = Field(
        [], description="Such as RECRUITING"
    )
    age_groups: list[Annotated[AgeGroup, BeforeValidator(_code)]] = Field(
        [], description="CHILD, ADULT or OLDER_ADULT"
    )
    countries: list[Short] = Field([], description="In English, such as United States")


class Watch(WatchSpec):
    """A stored format."""

    id: str
    agent: str
    next_run: datetime
    last_success: datetime | None = Field(None, description="When every source last answered")
    failures: int = Field(0, description="Runs in a row in which a source failed")
    overdue: bool = False
    warnings: list[str] = Field([], description="From the last run")
    runs: int = 0
    checked: dict[str, datetime] = Field({}, description="When each source last answered")


class Watches(Frozen):
    watches: list[Watch]


class CreateWatch(AgentRef):
    spec: WatchSpec


class ListWatches(InWorkspace):
    agent: str | None = None


class WatchRef(AgentRef):
    id: Short


class Ignore(AgentRef):
    ids: list[Annotated[str, StringConstraints(max_length=300)]] = Field(max_length=1000)


class Change(Frozen):
    id: str
    field: str
    before: str | int | bool | None
    after: str | int | bool | None


class RunResult(Frozen):
    new: list[str]
    changed: list[Change]
    retracted: list[str]
    failed: list[str] = Field([], description="The sources whose news is missing from this run")
    warnings: list[str] = []
    digest: str = Field("", description="What was relayed, if anything")


CREATE_WATCH = Query(RESEARCH, "watch", CreateWatch, Watch)
LIST_WATCHES = Query(RESEARCH, "watches", ListWatches, Watches)
DELETE_WATCH = Query(RESEARCH, "unwatch", WatchRef, Nothing)
RUN_WATCH = Query(RESEARCH, "run", WatchRef, RunResult)
IGNORE = Query(RESEARCH, "ignore", Ignore, Nothing)

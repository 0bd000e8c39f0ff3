"""A workspace as a whole. Each service reads out, takes in and erases its own part of it."""

from typing import Literal

from pydantic import Field

from rounds_contracts.agents import InWorkspace
from rounds_contracts.base import AgentId, Frozen
from rounds_contracts.subjects import AO, INTERACTION, NOTIFIER, RESEARCH, Nothing, Query, Topic

BACKUP_BYTES = 2**30
UNPACKED_BYTES = 4 * 2**30
# Holds the largest file of an agent even if every byte is written as a \u escape.
ROW_BYTES = 64 * 2**20
# A page of rows ends at whichever of these it reaches first.
PAGE_ROWS, PAGE_CHARS = 2000, 400_000
STEP_SECONDS = 20.0

Step = Literal["verify", "commit", "resume", "end", "abandon"]


class TableRef(Frozen):
    table: str = Field(max_length=100)
    agent: AgentId | None = None


class Row(TableRef):
    """One line of a backup. A stored format."""

    key: str = ""
    value: str = ""


class Survey(Frozen):
    tables: list[TableRef] = Field(description="Those that hold rows")
    stamp: str = Field(description="Differs once anything that a backup holds has changed")
    busy: str | None = Field(None, description="Work under way, which a backup must wait for")
    restoring: str | None = Field(None, description="The backup whose restore has not ended")


class ReadRows(InWorkspace, TableRef):
    cursor: int = Field(0, ge=0)


class Rows(Frozen):
    rows: list[Row]
    cursor: int = Field(description="Where to go on; 0 after the last page")


class CheckRows(InWorkspace):
    rows: list[Row]


class Restore(InWorkspace):
    attempt: str = Field(pattern=r"^[0-9a-f]{32}$", description="Random")
    pages: int = Field(ge=0, description="How many this attempt has staged before")


class StageRows(Restore, CheckRows):
    """Stored out of sight. Safe to send again."""


class Advance(Restore):
    """Each step is taken by every service before the next begins. Safe to send again."""

    step: Step
    backup: str = Field(max_length=64, description="A digest of its content")


class Erase(InWorkspace):
    """Safe to send again."""

    agent: AgentId | None = Field(None, description="Only what the service keeps for this agent")


class Erased(Frozen):
    found: bool
    settles_in: float = Field(0, description="Seconds until work that was under way has stopped")


class WorkspaceQueries:
    def __init__(self, service: str) -> None:
        self.survey = Query(service, "survey", InWorkspace, Survey)
        self.read = Query(service, "read-rows", ReadRows, Rows)
        self.check = Query(service, "check-rows", CheckRows, Nothing)
        self.stage = Query(service, "stage-rows", StageRows, Nothing)
        self.advance = Query(service, "restore", Advance, Nothing)
        self.erase = Query(service, "erase", Erase, Erased)


# In the order of erasing: each can send work or letters to those after it.
KEEPERS = {name: WorkspaceQueries(name) for name in (AO, INTERACTION, RESEARCH, NOTIFIER)}

# Heard by every research-agent replica. One that misses it finds out by itself, later.
LIBRARY_ERASED = Topic("rounds.v1.library-erased", InWorkspace)

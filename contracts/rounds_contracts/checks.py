"""Checking a text's claims against the sources that they cite. See docs/citations.md."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from rounds_contracts import limits
from rounds_contracts.agents import InWorkspace
from rounds_contracts.base import Frozen
from rounds_contracts.records import Reference

Verdict = Literal["uncited", "unknown_source", "retracted", "mismatch", "quoted", "consistent"]
FAILURES: tuple[Verdict, ...] = ("unknown_source", "retracted", "mismatch")

CheckedText = Annotated[str, StringConstraints(max_length=limits.CHECKED_CHARS)]


class CheckedClaim(Frozen):
    """A sentence, list item or table row."""

    text: str
    line: int = Field(description="Where it starts, counted from 1")
    citations: list[str]
    verdict: Verdict = Field(description="`consistent` is no conflict found, which is not proof")
    evidence: str = Field("", description="The source's words behind the verdict, if any")
    reason: str

    @property
    def failed(self) -> bool:
        return self.verdict in FAILURES


class Check(InWorkspace):
    """Anyone's text. An id that the workspace lacks is looked up, and stays out of its ledger."""

    text: CheckedText
    look_up: bool = True


class Checked(Frozen):
    claims: list[CheckedClaim]
    warnings: list[str] = []


class Review(InWorkspace):
    """An agent's text, which may cite only what the workspace has retrieved or imported."""

    text: str


class Reviewed(Frozen):
    text: str = Field(description="With a mark beside each claim that failed")
    sources: list[Reference] = []
    failures: list[CheckedClaim] = []

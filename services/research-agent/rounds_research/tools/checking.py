"""Checks a file's citations as an agent writes it."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from rounds_contracts.checks import CheckedClaim
from rounds_research.citations import checker, review
from rounds_research.evidence import Evidence

# A mark would break these, and their quotation marks and numbers are syntax as often as not.
STRUCTURED = {".json", ".jsonl", ".csv", ".tsv", ".xml", ".yaml", ".yml", ".ris", ".bib"}
CLAIM_CHARS = 500
ADVICE = (
    "Saved, but these claims failed the citation check, and the reader is told so. Correct each "
    "from its source or remove it, and write the file once more. If you are sure of one, leave it."
)


@dataclass(frozen=True)
class CheckedFile:
    content: str
    """To be saved."""
    failures: list[CheckedClaim]
    marked: bool

    def result(self) -> dict[str, object]:
        """What the tool tells the model."""
        if not self.failures:
            return {}
        failures = [
            claim.model_dump(exclude={"citations"}) | {"text": claim.text[:CLAIM_CHARS]}
            for claim in self.failures[: review.MOST_LISTED]
        ]
        return {"warning": ADVICE, "failed": len(self.failures), "failures": failures}

    def warnings(self, path: str, version: int) -> list[str]:
        """For the turn's answer."""
        unmarked = self.failures and not self.marked
        return [review.file_note(path, version, self.failures)] if unmarked else []


async def check_file(evidence: Evidence, workspace: str, path: str, content: str) -> CheckedFile:
    if PurePosixPath(path).suffix.lower() in STRUCTURED:
        reviewed = await checker.reviewed(evidence.find, workspace, content, ids_only=True)
        return CheckedFile(content, reviewed.failures, marked=False)
    reviewed = await evidence.review(workspace, content)
    return CheckedFile(reviewed.text, reviewed.failures, marked=True)

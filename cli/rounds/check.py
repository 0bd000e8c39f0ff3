"""`rounds check`."""

from collections import Counter
from pathlib import Path

from bs4.dammit import UnicodeDammit

from rounds import screen
from rounds.connecting import with_client
from rounds_contracts import limits
from rounds_contracts.checks import Check, Checked, CheckedClaim
from rounds_contracts.errors import Code, RoundsError
from rounds_shared.settings import Settings

# No encoding that is read takes more than four bytes for a character.
MOST_BYTES = 4 * limits.CHECKED_CHARS


def check(settings: Settings, workspace: str, path: Path, *, as_json: bool) -> int:
    """Gives the exit code."""
    wanted = Check(workspace=workspace, text=_read(path))
    checked = with_client(settings, workspace, lambda client: client.check(wanted.text))
    failures = [claim for claim in checked.claims if claim.failed]
    for warning in checked.warnings:
        screen.note(warning)
    if as_json:
        screen.say(checked.model_dump_json())
    else:
        screen.say("\n\n".join([*(_failure(path, claim) for claim in failures), _summary(checked)]))
    return 1 if failures else 0


def _read(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if not content:
        raise RoundsError(Code.INVALID_REQUEST, f"{path} is empty.")
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if content.startswith((b"%PDF", b"{\\rtf")) or "\0" in text:
        message = f"{path} is not Markdown or plain text. Save it as one of those."
        raise RoundsError(Code.UNSUPPORTED_FILE, message)
    if len(text) > limits.CHECKED_CHARS:
        message = f"{path} is over the limit of {limits.CHECKED_CHARS:,} characters for a check."
        raise RoundsError(Code.LIMIT_EXCEEDED, message)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _failure(path: Path, claim: CheckedClaim) -> str:
    lines = [f"{path}:{claim.line}: {claim.verdict}: {claim.reason}"]
    shown = {"Claim": claim.text, "Source": claim.evidence}
    lines += [f"  {name}: {' '.join(text.split())}" for name, text in shown.items() if text]
    return "\n".join(lines)


def _summary(checked: Checked) -> str:
    counts = Counter(claim.verdict for claim in checked.claims)
    if counts.keys() <= {"uncited"}:
        return "Nothing was checked: no claim cites an id such as [PMID:10449429]."
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.most_common())
    caveat = " Consistent means that no conflict was found, which is not proof."
    return f"Claims: {tally}.{caveat if counts['consistent'] else ''}"

"""Which paths an agent may use. No I/O."""

import re
import unicodedata
from collections.abc import Iterable

from rounds_contracts.errors import Code, RoundsError

PATH_BYTES = 500
NAME_BYTES = 200

_FAULTS = (
    (r"^[/~]|^[A-Za-z]:", "it must be relative, such as reports/findings.md"),
    (r"(^|/)\.\.(/|$)", "it must not contain .."),
    (r"[\x00-\x1f\x7f-\x9f\\]", "it must not contain a backslash or a control character"),
    (r"(^|/)\.?(/|$)", "each of its parts needs a name"),
    # The local store keeps such names for uploads in progress.
    (r"#\d+$", "it must not end in # and a number"),
)


def checked(path: str) -> str:
    """The path in its one spelling."""
    clean = unicodedata.normalize("NFC", path.removeprefix("./"))
    for pattern, rule in _FAULTS:
        if re.search(pattern, clean):
            raise _refusal(path, rule)
    encoded = clean.encode()
    if len(encoded) > PATH_BYTES or max(map(len, encoded.split(b"/"))) > NAME_BYTES:
        raise _refusal(path, f"the limits are {PATH_BYTES} bytes, and {NAME_BYTES} for each part")
    return clean


def check_fits(path: str, existing: Iterable[str]) -> None:
    """Refuse what a folder could not hold beside the other files, even one that ignores case."""
    mine = f"{path.casefold()}/"
    for other in existing:
        theirs = f"{other.casefold()}/"
        if other != path and (mine.startswith(theirs) or theirs.startswith(mine)):
            raise _refusal(path, f"it clashes with the file {other}")


def _refusal(path: str, rule: str) -> RoundsError:
    return RoundsError(Code.INVALID_REQUEST, f"Invalid path {path[:100]!r}: {rule}.", "path")

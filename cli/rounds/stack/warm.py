"""Finds a gateway that is plainly ready, without loading the settings."""

import os
import re
from pathlib import Path

from rounds.line import Line
from rounds.stack import state
from rounds_contracts.names import WORKSPACE_NAME
from rounds_shared.environment import KEY, is_http_url, usual_data


def find(workspace: str, url: str | None, key: str | None) -> tuple[Line, Path | None] | None:
    """A line to it, and its files' folder. None in any doubt: the settings then decide."""
    if not re.fullmatch(WORKSPACE_NAME, workspace) or (key and not re.fullmatch(KEY, key)):
        return None
    if url:
        return (Line(url.rstrip("/"), workspace, key), None) if is_http_url(url) else None
    data = Path(os.environ.get("ROUNDS_DATA") or usual_data()).expanduser().resolve()
    found, given = state.read(data), state.variables()
    if not (found and found.url and given.items() <= found.variables.items()):
        return None
    if "ROUNDS_API_KEYS" in given and not key:
        return None
    return Line(found.url, workspace, key), None if "ROUNDS_FILES_URL" in given else data / "files"

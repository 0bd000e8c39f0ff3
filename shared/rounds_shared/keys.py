"""Reads ROUNDS_API_KEYS: which key opens which workspaces."""

import re

from rounds_contracts.names import WORKSPACE_NAME
from rounds_shared.environment import KEY

EVERY = "*"


def read_keys(listed: str) -> dict[str, frozenset[str]]:
    """From `key=workspace,key=workspace`. An error names the entry by number, never by its text."""
    keys: dict[str, frozenset[str]] = {}
    entries = filter(None, map(str.strip, re.split(r"[,\n]", listed)))
    for number, entry in enumerate(entries, 1):
        # A key in base64 ends with the separator.
        key, _, workspace = map(str.strip, entry.rpartition("="))
        if not re.fullmatch(KEY, key):
            raise ValueError(f"entry {number} must be KEY=WORKSPACE, with no space in the key")
        if workspace != EVERY and not re.fullmatch(WORKSPACE_NAME, workspace):
            raise ValueError(f"entry {number} must end with one workspace's name, or with *")
        keys[key] = keys.get(key, frozenset()) | {workspace}
    if not keys:
        raise ValueError("holds no key")
    return keys

"""Copies of the source with a safeguard taken out, to show that the checker would notice."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]
LUA = "shared/rounds_shared/runtime/lua"

_FENCE = (f"{LUA}/prelude.lua", "redis.call('HGET', state, 'fence') == fence", "true")
# Each edit is a file, the text that it must hold exactly once, and what replaces that.
MUTATIONS = {
    "fencing": [_FENCE],
    # A late write is also refused for naming a place in the journal that is taken.
    "fencing-and-positions": [
        _FENCE,
        (
            f"{LUA}/commit.lua",
            "redis.call('LLEN', journal) ~= tonumber(position)",
            "redis.call('LINDEX', journal, position) == entry",
        ),
    ],
    "request-ids": [(f"{LUA}/accept.lua", "if not known and not result then", "if true then")],
    "relay-marks": [(f"{LUA}/hear.lua", "tonumber(number) ~= heard + 1", "false")],
    "event-marks": [
        (
            "services/notifier/rounds_notifier/append.lua",
            "if first + i - 5 == mark + 1 then",
            "mark = first + i - 6 if true then",
        )
    ],
    # A turn then resumes only when someone sends its agent another message.
    "agenda": [
        ("shared/rounds_shared/runtime/host.py", 'self._work_on(Address(*name.split("/")))', "pass")
    ],
}


class StaleMutationError(Exception):
    pass


def edited(text, edit):
    path, old, new = edit
    if text.count(old) != 1:
        raise StaleMutationError(f"{path} no longer holds this exactly once: {old}")
    return text.replace(old, new)


def copy_source(folder, edits):
    """Gives the folders to import the copy from."""
    for part in ("cli", "contracts", "shared", "services"):
        shutil.copytree(ROOT / part, folder / part)
    for edit in edits:
        file = folder / edit[0]
        file.write_text(edited(file.read_text(), edit))
    return [folder / "cli", folder / "contracts", folder / "shared", *folder.glob("services/*")]

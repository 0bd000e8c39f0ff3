"""An approval as a person reads it."""

import json
import shlex

from rounds_contracts.ao import Approval

_VERBS = {"send": "send a message", "eval": "run Lua code", "spawn": "spawn a process"}


def describe(approval: Approval, workspace: str) -> str:
    wish = f"{approval.agent} asks to {_VERBS[approval.kind]} on AO ({approval.network})."
    lines = [f"{wish} This is public and permanent."]
    if approval.process_id:
        lines.append(f"  Process: {approval.process_id}")
        lines += [f"  Tag: {_exact(tag.name)} = {_exact(tag.value)}" for tag in approval.tags]
        lines.append(f"  Data: {_exact(approval.data) if approval.data else 'none'}")
    option = [] if workspace == "default" else ["--workspace", workspace]
    lines += [
        f"To {verb}: {shlex.join(['rounds', 'ao', verb, *option, approval.id])}"
        for verb in ("approve", "refuse")
    ]
    return "\n".join(lines)


def _exact(text: str) -> str:
    """In quotes and in ASCII, so that no character is invisible or passes for another."""
    return json.dumps(text).replace("\x7f", "\\u007f")

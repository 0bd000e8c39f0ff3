"""What the command prints. The answer goes to standard output; all else to standard error."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from rounds_contracts.names import flagged_title

if TYPE_CHECKING:
    from pydantic import BaseModel

    from rounds_contracts.events import Event
    from rounds_contracts.records import ImportReport, Reference
    from rounds_contracts.turns import SavedFile, Turn

MOST_SKIPPED = 20
_DIM, _RED, _RESET = "\x1b[2m", "\x1b[31m", "\x1b[0m"
# A source's text must not move the cursor, set the title or reverse a line.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _print(text: str, style: str = "", *, stderr: bool) -> None:
    file = sys.stderr if stderr else sys.stdout
    shown = _CONTROLS.sub("", text).encode(file.encoding, "replace").decode(file.encoding)
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not file.isatty()
    print(f"{style}{shown}{_RESET}" if style and not is_plain else shown, file=file, flush=True)


def say(text: str) -> None:
    _print(text, stderr=False)


def markdown(text: str) -> None:
    """Rendered on a terminal, and as it is in a pipe. Links show their address."""
    from rich.console import Console

    if (console := Console()).is_terminal:
        from rich.markdown import Markdown

        # Unescaped, text such as "<b>" would be taken for HTML and left out.
        shown = re.sub(r"(?<!\\)<(?=[A-Za-z/])(?!https?:)", r"\\<", _CONTROLS.sub("", text))
        console.print(Markdown(shown, hyperlinks=False))
    else:
        say(text)


def listing(data: BaseModel, lines: list[str], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(data.model_dump(mode="json")), flush=True)
    else:
        say("\n".join(lines))


def sources(turn: Turn) -> str:
    return "\n".join(["Sources:", *map(_source, turn.sources)])


def note(text: str) -> None:
    _print(text, _DIM, stderr=True)


def error(text: str) -> None:
    _print(f"Error: {text}", _RED, stderr=True)


def progress(event: Event) -> None:
    if event.kind == "step":
        note(f"  {event.agent}: {event.text}")
    elif event.kind == "message" or (event.kind == "relay" and event.status is None):
        say(f"{event.agent}: {event.text}")
    elif event.kind == "approval":
        say(event.text)


def importing(name: str, records: int) -> None:
    note(f"  {name}: {records:,} records read" if records else f"  {name}: reading…")


def imported(name: str, report: ImportReport) -> str:
    counts = f"{report.added:,} added, {report.duplicates:,} duplicates"
    lines = [f"{name}: {counts}, {len(report.skipped):,} skipped"]
    lines += [f"  Skipped {one.where}: {one.reason}" for one in report.skipped[:MOST_SKIPPED]]
    if len(report.skipped) > MOST_SKIPPED:
        lines.append(f"  Only the first {MOST_SKIPPED} are listed.")
    return "\n".join(lines)


def outcome(turn: Turn, workspace: str, where: Callable[[SavedFile], str]) -> str:
    parts = [turn.message]
    if turn.sources:
        parts.append(sources(turn))
    parts.append("\n".join(f"Saved: {where(file)}" for file in turn.files))
    option = [] if workspace == "default" else ["--workspace", workspace]
    for question in turn.questions:
        command = shlex.join(["rounds", "ask", *option, "--reply-to", question.id, "your answer"])
        asked = "" if question.text in turn.message else f"{question.agent} asks: {question.text}\n"
        parts.append(f"{asked}To answer: {command}")
    return "\n\n".join(filter(None, parts))


def _source(source: Reference) -> str:
    about = ", ".join(str(fact) for fact in (source.journal, source.year) if fact)
    parts = [f"[{source.id}]", flagged_title(source), about and f"({about})", source.url]
    return "  " + " ".join(filter(None, parts))

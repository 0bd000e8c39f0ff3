"""What the command prints. The answer goes to standard output; all else to standard error."""

import re
import shlex
from collections.abc import Callable

from rich.console import Console

from rounds_contracts.events import Event
from rounds_contracts.records import ImportReport, Reference
from rounds_contracts.turns import SavedFile, Turn

MOST_SKIPPED = 20
# A source's text must not move the cursor, set the title or reverse a line.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _print(text: str, style: str = "", *, stderr: bool) -> None:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    shown = _CONTROLS.sub("", text).encode(console.encoding, "replace").decode(console.encoding)
    console.print(shown, style=style)


def say(text: str) -> None:
    _print(text, stderr=False)


def note(text: str) -> None:
    _print(text, "dim", stderr=True)


def error(text: str) -> None:
    _print(f"Error: {text}", "red", stderr=True)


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
        parts.append("\n".join(["Sources:", *map(_source, turn.sources)]))
    parts.append("\n".join(f"Saved: {where(file)}" for file in turn.files))
    option = [] if workspace == "default" else ["--workspace", workspace]
    for question in turn.questions:
        command = shlex.join(["rounds", "ask", *option, "--reply-to", question.id, "your answer"])
        asked = "" if question.text in turn.message else f"{question.agent} asks: {question.text}\n"
        parts.append(f"{asked}To answer: {command}")
    return "\n\n".join(filter(None, parts))


def _source(source: Reference) -> str:
    flag = "RETRACTED: " if source.retracted else "PREPRINT: " if source.preprint else ""
    about = ", ".join(str(fact) for fact in (source.journal, source.year) if fact)
    parts = [f"[{source.id}]", flag + source.title, about and f"({about})", source.url]
    return "  " + " ".join(filter(None, parts))

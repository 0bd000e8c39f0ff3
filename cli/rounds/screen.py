"""What the command prints. The answer goes to standard output; all else to standard error."""

import json
import re
import shlex
from collections.abc import Callable

from pydantic import BaseModel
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
    if style:
        console.print(shown, style=style)
    else:
        print(shown, file=console.file, flush=True)  # Rich would turn tabs into spaces.


def say(text: str) -> None:
    _print(text, stderr=False)


def markdown(text: str) -> None:
    """Rendered on a terminal, and as it is in a pipe. Links show their address."""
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
        parts.append(sources(turn))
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

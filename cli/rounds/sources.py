"""`rounds search` and `rounds export`. Each returns its exit code."""

import sys
import textwrap
from datetime import date
from pathlib import Path

from rounds import screen
from rounds.client import Client
from rounds.connecting import with_client
from rounds_contracts.base import agent_id
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.names import names_in
from rounds_contracts.records import SOURCE_NAMES, Export, Record, Search, SourceOutcome
from rounds_shared.settings import Settings

PREVIEW_CHARS = 240
_FORMATS = {".ris": "ris", ".bib": "bibtex", ".csv": "csv", ".html": "html", ".htm": "html"}


def search(
    settings: Settings, workspace: str, query: str, sources: list[str], limit: int, as_json: bool
) -> int:
    wanted = Search(workspace=workspace, query=query, sources=names_in(*sources), limit=limit)
    results = with_client(settings, workspace, lambda client: client.search(wanted))
    if as_json:
        sys.stdout.buffer.write(f"{results.model_dump_json()}\n".encode())
    else:
        searched = "\n".join(map(_searched, results.searched))
        screen.say("\n\n".join([*map(_record, results.records), searched]))
    for warning in results.warnings:
        screen.note(f"Warning: {warning}")
    return 0 if any(source.status == "ok" for source in results.searched) else 1


def export(
    settings: Settings,
    workspace: str,
    agent: str | None,
    kind: str | None,
    since: date | None,
    report: str | None,
    output: Path | None,
) -> int:
    kind = kind or (_FORMATS.get(output.suffix.lower()) if output else "ris")
    if not kind:
        raise RoundsError(Code.INVALID_REQUEST, f"Give --format: it cannot be told from {output}.")

    async def run(client: Client) -> bytes:
        name = agent_id(agent) if agent else _only(await client.agent_ids())
        fields = {"agent": name, "format": kind, "since": since, "path": report}
        return await client.export(Export(workspace=workspace, **fields))

    content = with_client(settings, workspace, run)
    if output:
        output.write_bytes(content)
        screen.note(f"Saved: {output}")
    else:
        sys.stdout.buffer.write(content)
    if len(content.splitlines()) < 2:
        screen.note("There are no new references." if since else "Its files cite no source.")
    return 0


def _only(agents: list[str]) -> str:
    if len(agents) == 1:
        return agents[0]
    message = f"Name an agent: {', '.join(agents)}." if agents else "There is no agent yet."
    raise RoundsError(Code.INVALID_REQUEST, message)


def _record(record: Record) -> str:
    flags = "RETRACTED: " * record.retracted + "PREPRINT: " * record.preprint
    size = None if record.enrollment is None else f"{record.enrollment:,} participants"
    facts = (record.year, record.design, record.status, size, record.journal)
    lines = (
        f"[{record.id}] {flags}{record.title}",
        ", ".join(str(fact) for fact in facts if fact),
        textwrap.shorten(record.abstract[: 2 * PREVIEW_CHARS], PREVIEW_CHARS, placeholder="…"),
        record.url or "",
    )
    return "\n  ".join(" ".join(line.split()) for line in lines if line)


def _searched(source: SourceOutcome) -> str:
    name = SOURCE_NAMES.get(source.source, source.source)
    if source.status == "failed":
        return f"Could not search {name}."
    lines = [f"Searched {name}: read {source.read:,} of {source.total or 0:,}, for {source.query}"]
    lines += [f"Understood as {source.translation}"] if source.translation else []
    return "\n  ".join(lines)

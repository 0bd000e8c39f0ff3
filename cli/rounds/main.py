"""The command line. Each command imports its own code, so that `--help` is quick."""

import os
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from rounds import ao, daily_app, watch_app, workspace_app
from rounds.options import AsJson, Root, Workspace, loaded_settings

app = typer.Typer(
    cls=Root,
    help="Long-lived medical research agents. A research aid, not medical advice.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.add_typer(daily_app.app)
app.add_typer(workspace_app.app)
app.add_typer(watch_app.app, name="watch")
app.add_typer(ao.app, name="ao")


class Service(StrEnum):
    GATEWAY = "tool-gateway"
    INTERACTION = "interaction-agent"
    RESEARCH = "research-agent"
    NOTIFIER = "notifier"
    AO = "ao-messenger"


@app.callback()
def gateway(
    url: Annotated[str | None, typer.Option(help="A gateway to use, or set ROUNDS_URL.")] = None,
    key: Annotated[str | None, typer.Option(help="Its API key, or set ROUNDS_KEY.")] = None,
) -> None:
    given = {"ROUNDS_URL": url, "ROUNDS_KEY": key}
    os.environ.update({name: value for name, value in given.items() if value})


@app.command()
def ask(
    question: Annotated[list[str], typer.Argument(help="What to research, or a follow-up.")],
    file: Annotated[
        list[Path] | None,
        typer.Option("--file", "-f", help="Add to the library first. Repeatable."),
    ] = None,
    reply_to: Annotated[str | None, typer.Option(help="The question that this answers.")] = None,
    as_json: AsJson = False,
    workspace: Workspace = "default",
) -> None:
    """Ask a question. Starts Rounds in the background if it is not running."""
    with loaded_settings() as settings:
        from rounds import commands

        text = " ".join(question)
        raise typer.Exit(commands.ask(settings, workspace, text, file or [], reply_to, as_json))


@app.command()
def add(
    files: Annotated[
        list[Path], typer.Argument(help="RIS, MEDLINE, PubMed XML, CSV, PDF, JSON Lines or text.")
    ],
    workspace: Workspace = "default",
) -> None:
    """Add files to the library."""
    with loaded_settings() as settings:
        from rounds import commands

        raise typer.Exit(commands.add(settings, workspace, files))


@app.command()
def check(
    file: Annotated[Path, typer.Argument(help="Markdown or text that cites ids, as [PMID:123].")],
    as_json: Annotated[bool, typer.Option("--json", help="Every claim, as JSON.")] = False,
    workspace: Workspace = "default",
) -> None:
    """Check a text's claims against the sources that it cites. Exits with 1 if any fails."""
    with loaded_settings() as settings:
        from rounds.check import check as check_file

        raise typer.Exit(check_file(settings, workspace, file, as_json=as_json))


@app.command()
def mcp(workspace: Workspace = "default") -> None:
    """Serve MCP on standard input and output. Starts Rounds in the background when needed."""
    with loaded_settings() as settings:
        from rounds import mcp_bridge

        mcp_bridge.serve(settings, workspace)


@app.command()
def search(
    query: Annotated[list[str], typer.Argument(help="Key terms, or a PubMed strategy.")],
    sources: Annotated[
        list[str] | None,
        typer.Option("--sources", "--source", "-s", help="library,pubmed,europepmc,ctgov,openfda"),
    ] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="At most 100.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Whole records, as JSON.")] = False,
    workspace: Workspace = "default",
) -> None:
    """Search the library and the outside sources, as an agent does."""
    with loaded_settings() as settings:
        from rounds.sources import search

        raise typer.Exit(
            search(settings, workspace, " ".join(query), sources or [], limit, as_json)
        )


@app.command()
def export(
    agent: Annotated[str | None, typer.Argument(help="Not needed if there is only one.")] = None,
    kind: Annotated[
        Literal["ris", "bibtex", "csv", "html"] | None,
        typer.Option("--format", help="html is the report. Default: as --output is named, or ris."),
    ] = None,
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="Only references first retrieved since (UTC)."),
    ] = None,
    report: Annotated[str | None, typer.Option(help="One of the agent's files.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save it here.")] = None,
    workspace: Workspace = "default",
) -> None:
    """Export an agent's references, or its report as one HTML file."""
    with loaded_settings() as settings:
        from rounds.sources import export

        day = since.date() if since else None
        raise typer.Exit(export(settings, workspace, agent, kind, day, report, output))


@app.command()
def up(
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="0 takes a free one.")] = None,
) -> None:
    """Run NATS, Redis and all the services in the foreground."""
    with loaded_settings() as settings:
        from rounds.stack import run

        run.up(settings if port is None else settings.model_copy(update={"port": port}))


@app.command()
def down() -> None:
    """Stop Rounds. Agents, reports and unfinished turns are kept."""
    with loaded_settings() as settings:
        from rounds.stack import background

        stopped = background.stop(settings.data)
        typer.echo("Rounds has stopped." if stopped else "Rounds is not running.")


@app.command()
def serve(service: Service) -> None:
    """Run one service, on the servers at ROUNDS_NATS_URL and ROUNDS_REDIS_URL."""
    with loaded_settings() as settings:
        from rounds.stack import run

        run.serve(settings, service.value)

"""The command line of `rounds watch`."""

from typing import Annotated

import typer

from rounds.options import Workspace, perform

app = typer.Typer(help="List watches: searches that agents repeat, to report what has changed.")

WatchId = Annotated[str, typer.Argument(help="As `rounds watch` shows it.")]
Some = list[str] | None


def _do(workspace: str, action: str, *arguments: object) -> None:
    from rounds import watches

    perform(workspace, getattr(watches, action), *arguments)


@app.callback(invoke_without_command=True)
def main(context: typer.Context, workspace: Workspace = "default") -> None:
    if context.invoked_subcommand is None:
        _do(workspace, "show")
    else:
        context.default_map = {context.invoked_subcommand: {"workspace": workspace}}


@app.command("list")
def show(workspace: Workspace = "default") -> None:
    """Show each watch's last success and next run. Exits with 1 if one is failing or overdue."""
    _do(workspace, "show")


@app.command()
def add(
    query: Annotated[list[str], typer.Argument(help="Key terms, or a PubMed strategy.")],
    agent: Annotated[
        str | None, typer.Option(help="Created if there is none by this name.")
    ] = None,
    cron: Annotated[str, typer.Option(help="Five fields, or daily, weekly or monthly.")] = "weekly",
    timezone: Annotated[str | None, typer.Option(help="Such as Europe/Berlin.")] = None,
    sources: Annotated[Some, typer.Option("--sources", "--source", "-s")] = None,
    phase: Annotated[Some, typer.Option(help="Only trials in this phase. Repeatable.")] = None,
    status: Annotated[Some, typer.Option(help="Such as recruiting.")] = None,
    age: Annotated[Some, typer.Option(help="child, adult or older-adult.")] = None,
    country: Annotated[Some, typer.Option(help="With a site in this country.")] = None,
    workspace: Workspace = "default",
) -> None:
    """Add a watch, and set its baseline."""
    from rounds_contracts.names import names_in

    spec = {
        "query": " ".join(query),
        "sources": names_in(*sources or []),
        "cron": cron,
        "timezone": timezone,
        "phases": phase or [],
        "statuses": status or [],
        "age_groups": age or [],
        "countries": country or [],
    }
    _do(workspace, "add", agent, spec)


@app.command()
def run(watch: WatchId, workspace: Workspace = "default") -> None:
    """Run a watch now, and show its news."""
    _do(workspace, "run", watch)


@app.command()
def remove(watch: WatchId, workspace: Workspace = "default") -> None:
    """Stop a watch."""
    _do(workspace, "remove", watch)


@app.command()
def ignore(
    ids: Annotated[list[str], typer.Argument(help="Such as NCT04280705 or PMID:10449429.")],
    agent: Annotated[str | None, typer.Option(help="Default: all that have a watch.")] = None,
    workspace: Workspace = "default",
) -> None:
    """Mark records as irrelevant, so that they never return."""
    _do(workspace, "ignore", agent, ids)

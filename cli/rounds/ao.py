"""The `rounds ao` command line. Its work is in `ao_commands`, so that `--help` is quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rounds.options import Workspace, loaded_settings

if TYPE_CHECKING:
    from rounds.ao_commands import Commands

app = typer.Typer(help="Use AO processes. A write is public and permanent.", no_args_is_help=True)

# One id in 64 starts with a hyphen, which would otherwise be read as an option.
TAKES_IDS = {"ignore_unknown_options": True}

Process = Annotated[str, typer.Argument(help="The process's id.")]
Tags = Annotated[list[str], typer.Argument(metavar="NAME=VALUE...", help="Tags, in order.")]
WriteId = Annotated[
    str | None, typer.Option("--id", help="A repeat with the same id writes nothing more.")
]
# Without -w, which would be found in such an id.
KeysWorkspace = Annotated[str, typer.Option("--workspace", help="One that your API key opens.")]
Approval = Annotated[str, typer.Argument(help="The approval's id.")]


def _commands(context: typer.Context, workspace: str) -> "Commands":
    from rounds.ao_commands import Commands

    return Commands(context.with_resource(loaded_settings()), workspace)


@app.command()
def address(context: typer.Context, workspace: Workspace = "default") -> None:
    """Show the wallet's address, making the wallet if there is none."""
    _commands(context, workspace).address()


@app.command()
def spawn(
    context: typer.Context, write_id: WriteId = None, workspace: Workspace = "default"
) -> None:
    """Make an empty process."""
    _commands(context, workspace).spawn(write_id)


@app.command("eval", context_settings=TAKES_IDS)
def evaluate(
    context: typer.Context,
    process: Process,
    code: Annotated[str | None, typer.Argument(help="Lua code.")] = None,
    file: Annotated[Path | None, typer.Option(help="Take the code from this file.")] = None,
    write_id: WriteId = None,
    workspace: KeysWorkspace = "default",
) -> None:
    """Run Lua code in a process of yours."""
    _commands(context, workspace).evaluate(process, code, file, write_id)


@app.command(context_settings=TAKES_IDS)
def send(
    context: typer.Context,
    process: Process,
    tags: Tags,
    data: Annotated[str | None, typer.Option(help="The message's data.")] = None,
    file: Annotated[Path | None, typer.Option(help="Take the data from this file.")] = None,
    write_id: WriteId = None,
    workspace: KeysWorkspace = "default",
) -> None:
    """Send a process a message, and wait for its reply."""
    _commands(context, workspace).send(process, tags, data, file, write_id)


@app.command(context_settings=TAKES_IDS)
def read(
    context: typer.Context, process: Process, tags: Tags, workspace: KeysWorkspace = "default"
) -> None:
    """Show what a process would reply, changing nothing."""
    _commands(context, workspace).read(process, tags)


@app.command(context_settings=TAKES_IDS)
def result(
    context: typer.Context,
    process: Process,
    message: Annotated[str, typer.Argument(help="The message's id.")],
    workspace: KeysWorkspace = "default",
) -> None:
    """Show the result of a message that was sent earlier."""
    _commands(context, workspace).result(process, message)


@app.command(context_settings=TAKES_IDS)
def query(
    context: typer.Context,
    process: Annotated[str | None, typer.Argument(help="The process they were sent to.")] = None,
    sender: Annotated[
        str | None, typer.Option("--from", help="The process they came from.")
    ] = None,
    action: Annotated[str | None, typer.Option(help="Their Action tag.")] = None,
    first: Annotated[int, typer.Option(help="How many, up to 100.")] = 10,
    after: Annotated[str | None, typer.Option(help="The last page's endCursor.")] = None,
    workspace: KeysWorkspace = "default",
) -> None:
    """List messages, the newest first."""
    _commands(context, workspace).query(
        processId=process, fromProcessId=sender, action=action, first=first, after=after
    )


@app.command()
def approvals(context: typer.Context, workspace: Workspace = "default") -> None:
    """Show the writes that agents are waiting to make."""
    _commands(context, workspace).approvals()


@app.command()
def approve(context: typer.Context, approval: Approval, workspace: Workspace = "default") -> None:
    """Send an agent's write, exactly as it is shown."""
    _commands(context, workspace).decide(approval, approve=True)


@app.command()
def refuse(context: typer.Context, approval: Approval, workspace: Workspace = "default") -> None:
    """Turn down an agent's write."""
    _commands(context, workspace).decide(approval, approve=False)

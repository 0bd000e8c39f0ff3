"""Commands for a workspace as a whole."""

from pathlib import Path
from typing import Annotated

import typer

from rounds.options import Workspace, loaded_settings

app = typer.Typer()


@app.command()
def backup(
    # Not a Path, which would drop the slash that makes it a folder.
    file: Annotated[
        str, typer.Argument(help="Or a folder, where it is named WORKSPACE-TIME.rounds.zip.")
    ] = ".",
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    wait: Annotated[
        float, typer.Option(min=0, max=3600, help="Seconds to wait for work under way to end.")
    ] = 300,
    workspace: Workspace = "default",
) -> None:
    """Save a workspace whole, as one file."""
    with loaded_settings() as settings:
        from rounds import workspaces

        workspaces.back_up(settings, workspace, file, wait, force=force)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="As `rounds backup` saved it.")],
    workspace: Annotated[
        str | None, typer.Option("--workspace", "-w", help="Default: the one that was saved.")
    ] = None,
) -> None:
    """Bring a backup into a workspace that holds nothing."""
    with loaded_settings() as settings:
        from rounds import workspaces

        workspaces.restore(settings, workspace, file)


@app.command()
def delete(
    agent: Annotated[str | None, typer.Option(help="Only this research agent.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    workspace: Annotated[
        str | None, typer.Option("--workspace", "-w", help="The one to delete, or the agent's.")
    ] = None,
) -> None:
    """Delete a workspace or one of its agents, for good."""
    if agent is None and workspace is None:
        raise typer.BadParameter("Say what to delete: --workspace NAME, or --agent NAME.")
    with loaded_settings() as settings:
        from rounds import workspaces

        where = "default" if workspace is None else workspace
        workspaces.delete(settings, where, agent, ask=not yes)

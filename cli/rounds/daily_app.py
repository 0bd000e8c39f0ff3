"""The command lines for chatting, looking around, and keeping Rounds well."""

from collections import deque
from typing import Annotated

import typer

from rounds.options import AsJson, Workspace, loaded_settings, perform

app = typer.Typer()

Agent = Annotated[str, typer.Argument(help="As `rounds agents` shows it.")]


@app.command()
def chat(workspace: Workspace = "default") -> None:
    """Talk with the agents, and see their news as it arrives."""
    with loaded_settings() as settings:
        from rounds.chat import chat

        chat(settings, workspace)


@app.command()
def agents(as_json: AsJson = False, workspace: Workspace = "default") -> None:
    """List the research agents."""
    from rounds import browsing

    perform(workspace, browsing.agents, as_json)


@app.command()
def files(agent: Agent, as_json: AsJson = False, workspace: Workspace = "default") -> None:
    """List an agent's files."""
    from rounds import browsing

    perform(workspace, browsing.files, agent, as_json)


@app.command()
def show(
    agent: Agent,
    path: Annotated[str, typer.Argument()] = "reports/findings.md",
    version: int | None = None,
    workspace: Workspace = "default",
) -> None:
    """Show an agent's report, or another of its files."""
    from rounds import browsing

    perform(workspace, browsing.show, agent, path, version)


@app.command()
def status(as_json: AsJson = False, workspace: Workspace = "default") -> None:
    """Show what is running, waiting or failing. Exits with 1 on a failure, 3 if not running."""
    with loaded_settings() as settings:
        from rounds.status import status

        raise typer.Exit(status(settings, workspace, as_json))


@app.command()
def logs(lines: Annotated[int, typer.Option("--lines", "-n", min=0)] = 50) -> None:
    """Show the end of the background stack's log."""
    with loaded_settings() as settings, (settings.data / "stack.log").open(errors="replace") as log:
        from rounds import screen

        screen.say("".join(deque(log, lines)).rstrip())


@app.command()
def doctor(workspace: Workspace = "doctor") -> None:
    """Try the servers, the model and each source, and say how to mend what fails."""
    with loaded_settings() as settings:
        from rounds import doctor

        perform(workspace, doctor.doctor, settings)


@app.command()
def autostart(remove: Annotated[bool, typer.Option("--remove")] = False) -> None:
    """Install a systemd or launchd user service, so that watches outlive a reboot."""
    with loaded_settings() as settings:
        from rounds.autostart import autostart

        autostart(settings, remove=remove)

"""`rounds backup`, `rounds restore` and `rounds delete`."""

import os
import tempfile
from datetime import datetime
from pathlib import Path

import typer

from rounds import screen
from rounds.client import Client
from rounds.connecting import with_client
from rounds_contracts.agents import InWorkspace
from rounds_contracts.base import agent_id
from rounds_contracts.errors import Code, RoundsError
from rounds_shared.settings import Settings, SetupError
from rounds_shared.workspaces.archive import Reader


def back_up(settings: Settings, workspace: str, path: Path, wait: float, *, force: bool) -> None:
    InWorkspace(workspace=workspace)
    if path.is_dir():
        path /= f"{workspace}-{datetime.now().astimezone():%Y%m%d-%H%M%S}.rounds.zip"
    if not path.parent.is_dir():
        raise SetupError(f"There is no folder {path.parent}.")
    _check_free(path, force)
    # Private from the start, and under its real name only once it is whole.
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=".rounds-", suffix=".partial")
    try:
        with os.fdopen(descriptor, "w+b") as file:

            async def download(client: Client) -> None:
                try:
                    await client.download("/backup", file, wait=0)
                except RoundsError as error:
                    if error.code != Code.WORKSPACE_BUSY or not wait:
                        raise
                    screen.note(f"The workspace is at work. Waiting up to {wait:g} s for quiet…")
                    await client.download("/backup", file, wait=wait)

            with_client(settings, workspace, download)
            file.flush()
            os.fsync(descriptor)
            Reader(file)
        _check_free(path, force)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    screen.say(f"Saved workspace {workspace} as {path} ({_size(path)}).")


def restore(settings: Settings, workspace: str | None, path: Path) -> None:
    with path.open("rb") as file:
        manifest = Reader(file).manifest
        name = manifest.workspace if workspace is None else workspace
        file.seek(0)
        with_client(settings, name, lambda client: client.request("POST", "/restore", data=file))
    screen.say(f"Restored workspace {name} as it was on {manifest.created:%Y-%m-%d %H:%M} UTC.")


def delete(settings: Settings, workspace: str, agent: str | None, *, ask: bool) -> None:
    agents = with_client(settings, workspace, Client.agent_ids)
    if agent is None:
        what, path = f"workspace {workspace}", ""
        listed = f" ({', '.join(agents)})" if agents else ""
        lost = f"its conversation, its library and its {len(agents)} agents{listed}"
    elif (name := agent_id(agent)) in agents:
        what, path = f"agent {name} of workspace {workspace}", f"/agents/{name}"
        lost = "its history, files and watches"
    else:
        raise RoundsError.not_found("Agent", name)
    if ask:
        typer.confirm(f"Delete {what} for good, with {lost}?", abort=True, err=True)
    with_client(settings, workspace, lambda client: client.request("DELETE", path))
    screen.say(f"Deleted {what}.")


def _check_free(path: Path, force: bool) -> None:
    if path.exists() and not path.is_file():
        raise SetupError(f"{path} is not a file.")
    if os.path.lexists(path) and not force:
        raise SetupError(f"{path} exists. Give another name, or --force to replace it.")


def _size(path: Path) -> str:
    size = path.stat().st_size
    return f"{size / 2**20:,.1f} MB" if size >= 2**20 else f"{size / 2**10:.0f} KB"

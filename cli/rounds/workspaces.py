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
from rounds_shared.workspaces.archive import MANIFEST, Reader


def back_up(settings: Settings, workspace: str, name: str, wait: float, *, force: bool) -> None:
    InWorkspace(workspace=workspace)
    path = _destination(name, workspace)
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
    if (path / MANIFEST).is_file():
        raise SetupError(f"{path} is a backup that was unpacked. Zip the folder, and restore that.")
    with path.open("rb") as file:
        if not file.seekable():
            raise SetupError("A backup cannot be read from a pipe. Save it as a file first.")
        manifest = Reader(file).manifest
        name = manifest.workspace if workspace is None else workspace
        file.seek(0)
        with_client(settings, name, lambda client: client.request("POST", "/restore", data=file))
    screen.say(f"Restored workspace {name} as it was on {manifest.created:%Y-%m-%d %H:%M} UTC.")


def delete(settings: Settings, workspace: str, agent: str | None, *, ask: bool) -> None:
    agents = with_client(settings, workspace, Client.agent_ids)
    if agent is None:
        what, path = f"workspace {workspace}", ""
        lost = f"its conversation, library and agents ({', '.join(agents) or 'none'})"
    elif (name := agent_id(agent)) in agents:
        what, path = f"agent {name} of workspace {workspace}", f"/agents/{name}"
        lost = "its history, files and watches"
    else:
        raise RoundsError.not_found("Agent", name)
    if ask:
        typer.confirm(f"Delete {what} for good, with {lost}?", abort=True, err=True)
    with_client(settings, workspace, lambda client: client.request("DELETE", path))
    screen.say(f"Deleted {what}.")


def _destination(name: str, workspace: str) -> Path:
    if name == "-":
        raise SetupError("A backup cannot be written to a pipe. Name a file or a folder.")
    path = Path(name)
    if path.is_dir() or name.endswith("/"):
        path /= f"{workspace}-{datetime.now().astimezone():%Y%m%d-%H%M%S}.rounds.zip"
    elif path.is_symlink():
        # Otherwise the link itself would be replaced, even one such as /dev/stdout.
        path = Path(os.path.realpath(path))
    if not path.parent.is_dir():
        raise SetupError(f"There is no folder {path.parent}.")
    return path


def _check_free(path: Path, force: bool) -> None:
    if path.exists() and not path.is_file():
        raise SetupError(f"{path} is not a file.")
    if os.path.lexists(path) and not force:
        raise SetupError(f"{path} exists. Give another name, or --force to replace it.")


def _size(path: Path) -> str:
    size = path.stat().st_size
    return f"{size / 2**20:,.1f} MB" if size >= 2**20 else f"{size / 2**10:.0f} KB"

"""`rounds ask` and `rounds add`. Each returns its exit code."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from rounds import asking, screen
from rounds.client import Client
from rounds.connecting import key_for, with_client
from rounds.line import Line
from rounds.stack import background
from rounds_contracts import limits
from rounds_contracts.agents import InWorkspace
from rounds_contracts.base import Text
from rounds_contracts.errors import Code, RoundsError
from rounds_shared.settings import Settings


class _Input(InWorkspace):
    question: Text = "-"


def ask(
    settings: Settings,
    workspace: str,
    question: str,
    files: Sequence[Path],
    reply_to: str | None,
    as_json: bool = False,
) -> int:
    _check(files, workspace=workspace, question=question)
    if files and not with_client(settings, workspace, lambda c: _add_all(c, files, screen.note)):
        return 1
    line = Line(background.gateway(settings), workspace, key_for(settings, workspace))
    folder = None if settings.url or settings.files_url else settings.data / "files"
    return asking.ask(line, folder, question, reply_to, as_json)


def add(settings: Settings, workspace: str, files: Sequence[Path]) -> int:
    _check(files, workspace=workspace)
    all_read = with_client(settings, workspace, lambda client: _add_all(client, files, screen.say))
    return 0 if all_read else 1


def _check(files: Sequence[Path], **given: str) -> None:
    """Refuse bad input before anything is started or stored."""
    _Input(**given)
    for path in files:
        if path.is_dir():
            raise RoundsError(Code.INVALID_REQUEST, f"{path} is a folder: name the files in it.")
        if path.stat().st_size > limits.UPLOAD_BYTES:
            limit = f"{limits.UPLOAD_BYTES >> 20} MB"
            raise RoundsError(Code.LIMIT_EXCEEDED, f"{path} is over the upload limit of {limit}.")


async def _add_all(client: Client, files: Sequence[Path], tell: Callable[[str], None]) -> bool:
    """One bad file does not hold up the others."""
    all_read = True
    for path in files:
        try:
            report = await client.add(path, partial(screen.importing, str(path)))
        except RoundsError as error:
            screen.error(str(error) if path.name in str(error) else f"{path}: {error}")
            all_read = False
            continue
        tell(screen.imported(str(path), report))
        if not report.added + report.duplicates:
            screen.error(f"{path} has no record that could be read.")
            all_read = False
    return all_read

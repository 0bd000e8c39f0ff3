"""`rounds ask` and `rounds add`. Each returns its exit code."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from rounds import screen
from rounds.client import Client
from rounds.connecting import with_client
from rounds.conversing import converse, succeeded
from rounds_contracts import limits
from rounds_contracts.agents import InWorkspace, readable_folder
from rounds_contracts.base import Text
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.turns import SavedFile, Turn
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

    async def run(client: Client) -> int:
        if not await _add_all(client, files, screen.note):
            return 1
        where = partial(_location, settings, client, workspace)
        on_turn = _print_json if as_json else partial(_present, where, workspace)
        on_event = (lambda _: None) if as_json else screen.progress
        return int(not await converse(client, question, reply_to, on_event, on_turn))

    return with_client(settings, workspace, run)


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


def _present(where: Callable[[SavedFile], str], workspace: str, turn: Turn) -> None:
    if succeeded(turn):
        screen.note("")
    (screen.say if succeeded(turn) else screen.error)(screen.outcome(turn, workspace, where))


def _print_json(turn: Turn) -> None:
    screen.listing(turn, [], as_json=True)


def _location(settings: Settings, client: Client, workspace: str, file: SavedFile) -> str:
    """A path if the file store is this machine's data folder, and otherwise a URL."""
    path = settings.data / "files" / readable_folder(workspace, file.agent) / file.path
    local = not settings.url and not settings.files_url and path.exists()
    return str(path) if local else client.file_url(file.agent, file.path)

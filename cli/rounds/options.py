"""What every command shares. Imports nothing heavy, so that `--help` is quick."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rounds_shared.settings import Settings

Workspace = Annotated[
    str, typer.Option("--workspace", "-w", help="Each has its own agents and library.")
]
AsJson = Annotated[bool, typer.Option("--json", help="For scripts.")]


@contextmanager
def loaded_settings() -> Iterator["Settings"]:
    """Loads the settings, and reports a failure within as one line."""
    from pydantic import ValidationError

    from rounds import screen
    from rounds_contracts.errors import RoundsError
    from rounds_shared.settings import SetupError, load_settings

    try:
        yield load_settings()
    except (SetupError, RoundsError) as error:
        screen.error(str(error))
    except ValidationError as error:
        screen.error(str(RoundsError.invalid(error.errors())))
    except OSError as error:
        screen.error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    else:
        return
    raise typer.Exit(1)


def perform(workspace: str, action: Callable[..., Awaitable[int]], *arguments: object) -> None:
    """Calls the action with a client and the arguments, and exits with the code that it gives."""
    with loaded_settings() as settings:
        from rounds.connecting import with_client

        raise typer.Exit(
            with_client(settings, workspace, lambda client: action(client, *arguments))
        )

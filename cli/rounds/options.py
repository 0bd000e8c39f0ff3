"""What every command shares. Imports nothing heavy, so that `--help` is quick."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

if TYPE_CHECKING:
    from rounds_shared.settings import Settings

Workspace = Annotated[
    str, typer.Option("--workspace", "-w", help="Each has its own agents and library.")
]
AsJson = Annotated[bool, typer.Option("--json", help="For scripts.")]

_SETTINGS = ("--url", "--key")


class Root(TyperGroup):
    """Takes --url and --key after the command's name as well as before it."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        first, rest, words = [], [], iter(args)
        for word in words:
            if word == "--":
                rest += [word, *words]
            elif word.partition("=")[0] in _SETTINGS:
                value = list(islice(words, "=" not in word))
                if not value and "=" not in word:
                    # Or it would take the command's name for its value.
                    return super().parse_args(ctx, [word])
                first += [word, *value]
            else:
                rest.append(word)
        return super().parse_args(ctx, first + rest)


@contextmanager
def loaded_settings() -> Iterator["Settings"]:
    """Loads the settings, and reports a failure within as one line."""
    from rounds import screen
    from rounds.refusals import worded
    from rounds_shared.settings import load_settings

    try:
        yield load_settings()
    except Exception as error:  # noqa: BLE001 - `worded` raises what it does not know
        screen.error(worded(error))
        raise typer.Exit(1) from None


def perform(workspace: str, action: Callable[..., Awaitable[int]], *arguments: object) -> None:
    """Calls the action with a client and the arguments, and exits with the code that it gives."""
    with loaded_settings() as settings:
        from rounds.connecting import with_client

        raise typer.Exit(
            with_client(settings, workspace, lambda client: action(client, *arguments))
        )

"""What every tool call shares: its workspace, its hints, and how it fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import ValidationError

from rounds_contracts.errors import RoundsError

workspace: ContextVar[str] = ContextVar("workspace", default="default")
"""From the endpoint's URL, so that the user chooses it and a model cannot."""


def hints(*, read_only: bool, repeatable: bool, open_world: bool) -> ToolAnnotations:
    """All four are given, because a tool without them counts as destructive."""
    return ToolAnnotations(
        read_only_hint=read_only,
        destructive_hint=False,
        idempotent_hint=repeatable,
        open_world_hint=open_world,
    )


@contextmanager
def shown(kind: type[Exception] = ToolError) -> Iterator[None]:
    """The package hides the text of any error but its own."""
    try:
        yield
    except RoundsError as error:
        raise kind(str(error)) from error
    except ValidationError as error:
        raise kind(str(RoundsError.invalid(error.errors()))) from error

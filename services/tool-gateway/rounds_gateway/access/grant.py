"""What the request in hand may reach."""

from contextvars import ContextVar
from dataclasses import dataclass

from rounds_contracts.errors import Code, RoundsError
from rounds_shared.keys import EVERY


@dataclass(frozen=True)
class Grant:
    workspaces: frozenset[str]

    @property
    def is_total(self) -> bool:
        return EVERY in self.workspaces

    def opens(self, workspace: str) -> bool:
        return self.is_total or workspace in self.workspaces

    def check(self, workspace: str) -> None:
        if not self.opens(workspace):
            wanted = "every workspace" if workspace == EVERY else f"workspace {workspace[:64]!r}"
            opened = ", ".join(sorted(self.workspaces))
            raise RoundsError(Code.FORBIDDEN, f"This key is not for {wanted}, but for: {opened}.")


TOTAL = Grant(frozenset([EVERY]))

granted: ContextVar[Grant] = ContextVar("granted")
"""It has no default, so that code which the guard did not let in fails instead of passing."""

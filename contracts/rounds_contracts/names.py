"""How things are named. Imports nothing heavy, so that a command starts quickly."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rounds_contracts.records import Reference

WORKSPACE_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}"


def names_in(*lists: str) -> list[str]:
    """People part a list's names with commas, with spaces, or by repeating the option."""
    return " ".join(lists).replace(",", " ").split()


def flagged_title(source: "Reference") -> str:
    """As a source is listed under an answer."""
    flag = "RETRACTED: " if source.retracted else "PREPRINT: " if source.preprint else ""
    return flag + source.title


def readable_folder(workspace: str, agent: str) -> str:
    """Where in the file store people find the latest version of an agent's files."""
    return f"{workspace}/memory/research-agent/{agent}"

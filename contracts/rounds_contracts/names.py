"""How things are named. Imports nothing, so that a command starts quickly."""

WORKSPACE_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}"


def names_in(*lists: str) -> list[str]:
    """People part a list's names with commas, with spaces, or by repeating the option."""
    return " ".join(lists).replace(",", " ").split()


def readable_folder(workspace: str, agent: str) -> str:
    """Where in the file store people find the latest version of an agent's files."""
    return f"{workspace}/memory/research-agent/{agent}"

"""Words failures for the command's user."""

from typing import Any

from pydantic import ValidationError

from rounds_contracts.errors import Code, Problem, RoundsError
from rounds_shared.environment import SetupError


def refusal(url: str, body: Any = None) -> RoundsError:
    """From the body of a gateway's reply, if there was one."""
    try:
        problem = Problem.model_validate(body["error"])
    except (TypeError, KeyError, ValidationError):
        return RoundsError(Code.UNAVAILABLE, f"Rounds is not answering at {url}.")
    if problem.code == Code.UNAUTHORIZED:
        cause = problem.message.partition(". ")[0]
        return RoundsError(problem.code, f"{cause}. Set ROUNDS_KEY, or pass --key.")
    return RoundsError.of(problem)


def worded(error: Exception) -> str:
    """One line. A fault of the program's own is raised again instead."""
    match error:
        case SetupError() | RoundsError():
            return str(error)
        case ValidationError():
            return str(RoundsError.invalid(error.errors()))
        case OSError():
            return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    raise error

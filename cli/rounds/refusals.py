"""Words failures for the command's user."""

import json
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from rounds_contracts.errors import Code, Problem, RoundsError
from rounds_shared.environment import SetupError


def parsed(content: bytes) -> dict[str, Any]:
    """Empty unless it is a JSON object: a wrong URL can answer anything."""
    with suppress(ValueError):
        if isinstance(body := json.loads(content), dict):
            return body
    return {}


def refusal(url: str, body: Any = None, status: int = 0) -> RoundsError:
    """From the body and status of a reply, if there was one."""
    try:
        problem = Problem.model_validate(body["error"])
    except (TypeError, KeyError, ValidationError):
        other = f" Something else is, with HTTP {status}." if status else ""
        return RoundsError(Code.UNAVAILABLE, f"Rounds is not answering at {url}.{other}")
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

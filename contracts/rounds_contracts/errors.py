"""The one error that crosses a service's boundary, and its codes."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Self

from pydantic_core import ErrorDetails

from rounds_contracts.base import Frozen


class Code(StrEnum):
    INVALID_REQUEST = "invalid_request"
    LIMIT_EXCEEDED = "limit_exceeded"
    UNSUPPORTED_FILE = "unsupported_file"
    UNAUTHORIZED = "unauthorized"
    FORBIDDEN = "forbidden"
    RATE_LIMITED = "rate_limited"
    NOT_FOUND = "not_found"
    AGENT_EXISTS = "agent_exists"
    WORKSPACE_EXISTS = "workspace_exists"
    WORKSPACE_BUSY = "workspace_busy"
    ID_CONFLICT = "id_conflict"
    ALREADY_ANSWERED = "already_answered"
    UNKNOWN_CALL = "unknown_tool_call_id"
    MAILBOX_FULL = "mailbox_full"
    STORAGE_FULL = "storage_full"
    STORAGE_FAILED = "storage_failed"
    MODEL_FAILED = "model_failed"
    BUDGET_EXCEEDED = "budget_exceeded"
    UNAVAILABLE = "unavailable"
    INTERNAL = "internal_error"


class Fault(Frozen):
    param: str
    code: str
    message: str


class Problem(Frozen):
    """An error in OpenAI's shape, which the HTTP routes return under `error`."""

    message: str
    type: str
    code: Code
    param: str | None = None
    details: list[Fault] = []


_OUR_FAULT = {
    Code.STORAGE_FULL,
    Code.STORAGE_FAILED,
    Code.MODEL_FAILED,
    Code.BUDGET_EXCEEDED,
    Code.UNAVAILABLE,
    Code.INTERNAL,
}


class RoundsError(Exception):
    """A failure whose message is fit to show to a user or a model."""

    def __init__(
        self, code: Code, message: str, param: str | None = None, details: Iterable[Fault] = ()
    ) -> None:
        super().__init__(message)
        self.code = code
        self.problem = Problem(
            message=message,
            type="server_error" if code in _OUR_FAULT else "invalid_request_error",
            code=code,
            param=param,
            details=list(details),
        )

    @classmethod
    def of(cls, problem: Problem) -> Self:
        return cls(problem.code, problem.message, problem.param, problem.details)

    @classmethod
    def invalid(cls, errors: Iterable[ErrorDetails]) -> Self:
        """Name each field that failed validation, without repeating its content."""
        faults = [_fault(error) for error in errors]
        too_long = faults[0].code == "string_too_long"
        message = "; ".join(f"{f.param}: {f.message}" if f.param else f.message for f in faults[:5])
        code = Code.LIMIT_EXCEEDED if too_long else Code.INVALID_REQUEST
        return cls(code, message, faults[0].param or None, faults)

    @classmethod
    def not_found(cls, kind: str, name: str) -> Self:
        return cls(Code.NOT_FOUND, f"{kind} not found: {name}")


def _fault(error: ErrorDetails) -> Fault:
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "string_too_long":
        message = f"is over the limit of {error['ctx']['max_length']:,} characters"
    return Fault(param=".".join(map(str, error["loc"])), code=error["type"], message=message)

"""Gives every failure one JSON shape, and refuses a body that is too large."""

import re
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rounds_contracts import limits, workspaces
from rounds_contracts.base import Frozen
from rounds_contracts.errors import Code, Problem, RoundsError
from rounds_gateway.weighing import has_too_many_values
from rounds_shared.tool_messages import InvalidMessagesError

STATUS = {
    Code.INVALID_REQUEST: 400,
    Code.UNAUTHORIZED: 401,
    Code.FORBIDDEN: 403,
    Code.NOT_FOUND: 404,
    Code.AGENT_EXISTS: 409,
    Code.ID_CONFLICT: 409,
    Code.WORKSPACE_BUSY: 409,
    Code.WORKSPACE_EXISTS: 409,
    Code.ALREADY_ANSWERED: 409,
    Code.LIMIT_EXCEEDED: 413,
    Code.UNSUPPORTED_FILE: 415,
    Code.UNKNOWN_CALL: 422,
    Code.MAILBOX_FULL: 429,
    Code.INTERNAL: 500,
    Code.STORAGE_FAILED: 500,
    Code.RATE_LIMITED: 429,
    Code.UNAVAILABLE: 503,
    Code.STORAGE_FULL: 507,
}


class ErrorBody(Frozen):
    error: Problem


class PassedOnError(Exception):
    """A provider's error or a failed turn's, with the status and headers to give the client."""

    def __init__(self, status: int, error: dict[str, Any], headers: dict[str, str]) -> None:
        super().__init__(error["message"])
        self.status, self.error, self.headers = status, error, headers


_EXPECTED = (
    RoundsError,
    PassedOnError,
    InvalidMessagesError,
    RequestValidationError,
    ValidationError,
    HTTPException,
    ClientDisconnect,
)


def handle_errors(app: FastAPI) -> None:
    async def respond(_: Request, error: Exception) -> JSONResponse:
        return response_to(error)

    for kind in (*_EXPECTED, Exception):
        app.add_exception_handler(kind, respond)
    app.add_middleware(BodyLimit)


def response_to(error: Exception) -> JSONResponse:
    body = error_body(error)
    match error:
        case HTTPException(status_code=status) | PassedOnError(status=status):
            return JSONResponse(body, status, error.headers)
        case InvalidMessagesError():
            return JSONResponse(body, 422)
    status = STATUS.get(body["error"]["code"], 500)
    return JSONResponse(body, status, {"Retry-After": "2"} if status in (429, 503) else None)


def error_body(error: Exception) -> dict[str, Any]:
    if isinstance(error, PassedOnError):
        return {"error": error.error}
    problem = _translated(error).problem.model_dump(mode="json")
    if isinstance(error, InvalidMessagesError):
        problem["code"] = error.faults[0].code
    return {"error": problem}


def _translated(error: Exception) -> RoundsError:
    match error:
        case RoundsError():
            return error
        case InvalidMessagesError(faults=faults):
            return RoundsError(Code.INVALID_REQUEST, str(error), faults[0].param, faults)
        case RequestValidationError():
            return _invalid(error)
        case ValidationError():
            return RoundsError.invalid(error.errors())
        case HTTPException():
            codes = {404: Code.NOT_FOUND, 413: Code.LIMIT_EXCEEDED}
            return RoundsError(codes.get(error.status_code, Code.INVALID_REQUEST), error.detail)
        case ClientDisconnect():
            return RoundsError(Code.INVALID_REQUEST, "The request was cut off.")
    return RoundsError(Code.INTERNAL, "tool-gateway failed; see its log.")


def _invalid(error: RequestValidationError) -> RoundsError:
    faults = error.errors()
    if any(fault["type"] == "json_invalid" or fault["loc"] == ("body",) for fault in faults):
        message = "The body must be a JSON object, sent with Content-Type: application/json."
        return RoundsError(Code.INVALID_REQUEST, message)
    # A location starts with the part of the request: "body", "query" and so on.
    return RoundsError.invalid(fault | {"loc": fault["loc"][1:]} for fault in faults)


class BodyLimit:
    """By the declared length before anything is read, and by the real one while reading."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        what, limit, most_values = _limit(scope["path"])
        declared, received = int(Headers(scope=scope).get("content-length", 0)), 0
        pieces: list[bytes] = []

        def count_values(message: Message, most: int) -> None:
            pieces.append(message.get("body", b""))
            if not message.get("more_body"):
                whole = b"".join(pieces)
                pieces.clear()
                if has_too_many_values(whole, most):
                    raise HTTPException(413, f"The body is over the limit of {most:,} JSON values.")

        async def limited() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    if most_values:
                        count_values(message, most_values)
                    return message
            # FastAPI turns any other exception from here into a parsing error.
            raise HTTPException(413, f"The {what} is over the limit of {limit >> 20} MB.")

        await self._app(scope, limited, send)


def _limit(path: str) -> tuple[str, int, int | None]:
    """What the body is, its most bytes and, if it is JSON, its most values."""
    if path.startswith("/v1/"):
        return "body", limits.CHAT_BODY_BYTES, limits.CHAT_BODY_VALUES
    if route := re.fullmatch(r"/agents/interaction/[^/]+/(library|restore)", path):
        if route[1] == "library":
            return "upload", limits.UPLOAD_BYTES, None
        return "backup", workspaces.BACKUP_BYTES, None
    what = f"body, with room for {limits.MESSAGE_CHARS:,} characters,"
    return what, limits.JSON_BODY_BYTES, limits.JSON_BODY_VALUES

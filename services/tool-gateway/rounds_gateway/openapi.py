"""The OpenAPI document, which contracts/openapi.json copies, and the page that shows it."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel

from rounds_contracts.errors import Code
from rounds_gateway.access.guard import PUBLIC
from rounds_gateway.errors import STATUS, ErrorBody

Json = dict[str, Any]

_MEANINGS = {
    400: "The request is malformed",
    401: "The gateway has keys, and none of them was sent",
    403: "The key is for another workspace, or the request comes from another site's page",
    404: "Something that the request names does not exist",
    409: "The request conflicts with what is stored",
    413: "The request is over a limit, which the message names",
    415: "The file is of a kind that cannot be read",
    421: "The Host is a name that is not in ROUNDS_HOSTNAMES",
    429: "Too much is waiting, or the key is at its rate limit. Try again after Retry-After",
    500: "The file store or Rounds itself failed",
    503: "A service is away. The request may have been accepted: repeat it with its id",
    507: "Redis or a disk is full",
}
_ANY_ROUTE = {403, 421, 500}
_ANY_INPUT = {400, 413, 503, 507}
_JSON = "application/json"
_BODY = {_JSON: {"schema": {"$ref": "#/components/schemas/ErrorBody"}}}


def refusals(*codes: Code) -> dict[int | str, Json]:
    """For a route's `responses`: the errors that it adds to those of every route."""
    return {STATUS[code]: {} for code in codes}


def json_body(model: type[BaseModel]) -> Json:
    """Describes a body that its route parses by itself."""
    schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
    return {"required": True, "content": {_JSON: {"schema": schema}}}


def documented_app() -> FastAPI:
    """Its /docs comes with its scripts, and loads nothing from elsewhere."""
    # Naming a model for 4XX keeps FastAPI from describing a 422 that is never sent.
    errors = {"4XX": {"model": ErrorBody}}
    app = FastAPIOffline(
        title="Rounds", version=version("rounds"), responses=errors, redoc_url=None
    )
    # ReDoc fetches its logo from its maker's site, wherever its script comes from.
    app.add_route("/redoc", lambda _: RedirectResponse("docs"), include_in_schema=False)
    generate = app.openapi
    app.openapi = lambda: _with_errors(_with_keys(generate()))  # type: ignore[method-assign]
    return app


def _with_keys(document: Json) -> Json:
    about = "One of ROUNDS_API_KEYS. A gateway that has none asks for none."
    scheme = {"type": "http", "scheme": "bearer", "description": about}
    document["components"]["securitySchemes"] = {"key": scheme}
    document["security"] = [{"key": []}, {}]
    for path, operations in document["paths"].items():
        for operation in operations.values():
            if PUBLIC.fullmatch(path):
                operation["security"] = []
            else:
                operation["responses"] = {"401": {}, "429": {}} | operation["responses"]
    return document


def _with_errors(document: Json) -> Json:
    """Changes nothing the second time, since FastAPI keeps the document that it made."""
    document["components"]["responses"] = {str(status): _error(status) for status in _MEANINGS}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["responses"] = _responses(path, operation)
            body = operation.get("requestBody", {}).get("content", {}).get(_JSON, {})
            document["components"]["schemas"] |= body.get("schema", {}).pop("$defs", {})
    return document


def _responses(path: str, operation: Json) -> Json:
    implied = _ANY_ROUTE | (_ANY_INPUT if {"parameters", "requestBody"} & {*operation} else set())
    # A workspace exists from first use, but anything else in a path may be missing.
    if "{" in path.replace("{workspace}", ""):
        implied.add(404)
    # What a route says of all other statuses covers these too.
    if "default" in operation["responses"]:
        implied = set()
    responses = {str(status): {} for status in implied} | operation["responses"]
    return {
        status: response
        if "content" in response or status < "400"
        else {"$ref": f"#/components/responses/{status}"}
        for status, response in sorted(responses.items())
        if status != "4XX"
    }


def _error(status: int) -> Json:
    codes = [code for code in Code if STATUS.get(code) == status] or [Code.INVALID_REQUEST]
    codes += [Code.INVALID_REQUEST] if status == 403 else []
    named = ", ".join(f"`{code}`" for code in codes)
    return {"description": f"{_MEANINGS[status]}: {named}", "content": _BODY}

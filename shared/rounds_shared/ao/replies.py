"""The JSON that AO tools return, the same over MCP, HTTP and to an agent."""

import json
from typing import Any

from pydantic_core import from_json

from rounds_contracts import ao

Reply = dict[str, Any]

MODEL_CHARS = 20_000
NO_RESPONSE = "No response data"
_FAILED = {
    "send": "Failed to send AO message",
    "eval": "Failed to evaluate code in AO process",
    "spawn": "Failed to create AO process",
}
_ERRORS = {
    "not_sent": "Not sent. {}",
    "failed": "The message was delivered, and the process failed: {}",
    "unread": "The message was delivered, but its result could not be read. {}",
    "unknown": "The outcome is unknown: it may have been delivered, so do not send it again. {}",
}


def written(write: ao.Write, delivery: ao.Delivery) -> Reply:
    about = {
        "status": delivery.status,
        "messageId": delivery.message_id,
        "processId": write.process_id or delivery.process_id,
    }
    about = {name: value for name, value in about.items() if value}
    if delivery.status == "done":
        return {"success": True, **_success(write, delivery), **about}
    if delivery.status == "pending":
        # A success, since callers answer a failure by sending again.
        message = (
            "Message delivered, result pending. Do not send it again: "
            f"read the result later by its messageId. {delivery.reason}"
        )
        return {"success": True, "message": message, "result": None, **about}
    error = _ERRORS[delivery.status].format(delivery.reason)
    tags = {"tags": [dict(tag) for tag in write.tags]} if write.kind == "send" else {}
    return {"success": False, "message": _FAILED[write.kind], "error": error, **about, **tags}


def _success(write: ao.Write, delivery: ao.Delivery) -> Reply:
    if write.kind == "spawn":
        return {"message": f"AO process created successfully: {delivery.process_id}"}
    if write.kind == "send":
        return {"message": "Message sent successfully", "result": _result(delivery, NO_RESPONSE)}
    suffix = " (handler registration completed)" if delivery.answer is None else ""
    result = _result(delivery, "No return value - handlers registered successfully")
    return {"message": f"Code evaluated successfully{suffix}", "result": result}


def dry_run(wanted: ao.DryRun, delivery: ao.Delivery) -> Reply:
    if delivery.status != "done":
        return _failure("Failed to execute dryrun query", delivery) | wanted.model_dump()
    if delivery.answer is None:
        return {"success": True, "message": "No response from dryrun query", "result": None}
    message = "Dryrun query completed successfully"
    return {"success": True, "message": message, "result": _result(delivery, None)}


def result(wanted: ao.ReadResult, delivery: ao.Delivery) -> Reply:
    if delivery.status != "done":
        return _failure("Failed to read the result", delivery) | wanted.model_dump()
    found = {"message": "Result read successfully", "result": _result(delivery, NO_RESPONSE)}
    return {"success": True, **found, **wanted.model_dump()}


def messages(wanted: ao.FindMessages, found: ao.MessagePage | ao.Delivery) -> Reply:
    query = wanted.model_dump(exclude_none=True)
    if isinstance(found, ao.MessagePage):
        return {"success": True, "query": query, "result": found.model_dump()}
    error = f"Failed to query AO process messages: {found.reason}"
    return {"success": False, "status": found.status, "error": error, "query": query}


def for_model(reply: Reply) -> str:
    """Only the result is cut, so that the status and the ids always arrive."""
    for name in ("result", "error"):
        text = json.dumps(reply.get(name), ensure_ascii=False)
        if len(text) > MODEL_CHARS:
            cut = f"{name} has {len(text):,} characters of JSON, and this is only the start"
            reply = {**reply, name: text[:MODEL_CHARS], "cut": cut}
    return json.dumps(reply, ensure_ascii=False)


def _failure(message: str, delivery: ao.Delivery) -> Reply:
    error = delivery.reason
    return {"success": False, "message": message, "error": error, "status": delivery.status}


def _result(delivery: ao.Delivery, otherwise: str | None) -> Any:
    """The one place where an answer is parsed."""
    if delivery.answer is None:
        return otherwise
    try:
        parsed = from_json(delivery.answer)
        json.dumps(parsed, allow_nan=False)  # NaN and 1e999 have no JSON to go back to.
    except ValueError:
        return delivery.answer
    return parsed

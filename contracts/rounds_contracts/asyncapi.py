"""The AsyncAPI document of every subject in this package. As a program, it prints it."""

import json
from importlib import import_module
from importlib.metadata import version
from pkgutil import walk_packages
from typing import Any

from pydantic.json_schema import models_json_schema

import rounds_contracts
from rounds_contracts.base import Frozen
from rounds_contracts.errors import Problem
from rounds_contracts.subjects import Query, Topic

Json = dict[str, Any]
Subject = Query[Any, Any] | Topic[Any]
Refs = dict[type, Json]

DESCRIPTION = (
    "What the services of Rounds say to each other over core NATS. Any message may be lost or "
    "repeated. A request is answered by one replica, with a result or an error. Unknown fields "
    "are ignored."
)
HEADERS = {
    "type": "object",
    "properties": {
        "rounds-parcel": {
            "type": "string",
            "pattern": "^[0-9a-f]{32}$",
            "description": "Set if the payload is too large for NATS. The payload is then in the "
            "file store, as .parcels/VALUE, and its reader deletes it.",
        },
        "rounds-heartbeat": {
            "type": "string",
            "pattern": r"^_INBOX\.[A-Za-z0-9]+$",
            "description": "Set on a request that may take over 5 s. Until it answers, the service "
            "publishes an empty message here every second. The asker gives up on 5 s of silence.",
        },
        "traceparent": {"type": "string", "description": "The W3C trace context, if traced"},
    },
}


def all_subjects() -> list[Subject]:
    """Found by looking through every module, so that none can be left out of a list."""
    modules = walk_packages(rounds_contracts.__path__, f"{rounds_contracts.__name__}.")
    found = {one for module in modules for one in _within(vars(import_module(module.name)))}
    return sorted(found, key=lambda one: one.subject)


def _within(value: object) -> list[Subject]:
    if isinstance(value, Query | Topic):
        return [value]
    if isinstance(value, dict):
        return _within([held for name, held in value.items() if name != "__builtins__"])
    if isinstance(value, list | tuple):
        return [one for held in value for one in _within(held)]
    is_ours = type(value).__module__.startswith(rounds_contracts.__name__)
    return _within(vars(value)) if is_ours and not isinstance(value, type) else []


def document() -> Json:
    subjects = all_subjects()
    refs, schemas = _schemas(subjects)
    channels: Json = {}
    operations: Json = {}
    for one in subjects:
        name = one.subject
        if name in channels:
            raise ValueError(f"Two different contracts have the subject {name}.")
        operations[name] = {"action": "receive", "channel": {"$ref": f"#/channels/{name}"}}
        if isinstance(one, Topic):
            channels[name] = _channel(name, "message", refs[one.message])
            continue
        channels[name] = _channel(name, "request", refs[one.request])
        # The address is the inbox that the request names.
        channels[f"{name}.reply"] = _channel(None, "reply", _reply(refs[one.result], refs[Problem]))
        operations[name] |= {
            "bindings": {"nats": {"queue": one.service}},
            "reply": {"channel": {"$ref": f"#/channels/{name}.reply"}},
        }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Rounds", "version": version("rounds"), "description": DESCRIPTION},
        "defaultContentType": "application/json",
        "servers": {"nats": {"host": "nats:4222", "protocol": "nats"}},
        "channels": channels,
        "operations": operations,
        "components": {"schemas": {**schemas, "Headers": HEADERS}},
    }


def _schemas(subjects: list[Subject]) -> tuple[Refs, Json]:
    models: list[type[Frozen]] = [Problem]
    for one in subjects:
        models += [one.message] if isinstance(one, Topic) else [one.request, one.result]
    refs, schemas = models_json_schema(
        [(model, "validation") for model in models], ref_template="#/components/schemas/{model}"
    )
    return {model: ref for (model, _), ref in refs.items()}, schemas["$defs"]


def _channel(address: str | None, kind: str, payload: Json) -> Json:
    message = {"headers": {"$ref": "#/components/schemas/Headers"}, "payload": payload}
    return {"address": address, "messages": {kind: message}}


def _reply(result: Json, error: Json) -> Json:
    """Exactly one of the two is set, which `Reply`'s own schema does not say."""
    null = {"type": "null"}
    return {
        "type": "object",
        "oneOf": [
            {"required": ["result"], "properties": {"result": result, "error": null}},
            {"required": ["error"], "properties": {"result": null, "error": error}},
        ],
    }


if __name__ == "__main__":
    print(json.dumps(document(), indent=2))

"""The committed AsyncAPI document. It is all that these tests know of the messages."""

import json
from functools import cache
from pathlib import Path

from jsonschema import Draft7Validator

PATH = Path(__file__).parents[2] / "contracts/asyncapi.json"
DOCUMENT = json.loads(PATH.read_text())
OPERATIONS = DOCUMENT["operations"]
TOPICS = [subject for subject, operation in OPERATIONS.items() if "reply" not in operation]

# For the fields whose rules a type's plainest value would break.
_SAMPLES = {
    "workspace": "scratch",
    "incarnation": "a" * 32,
    "parcel": "b" * 32,
    "attempt": "c" * 32,
    "processId": "P" * 43,
    "messageId": "M" * 43,
    "write": {"kind": "spawn"},
}
_PLAINEST = {"string": "sample", "boolean": False, "integer": 1, "number": 1}


def queries(service):
    return [
        subject
        for subject, operation in OPERATIONS.items()
        if "reply" in operation and operation["bindings"]["nats"]["queue"] == service
    ]


def payload(channel):
    [message] = DOCUMENT["channels"][channel]["messages"].values()
    return _resolved(message["payload"])


@cache
def validator(channel):
    return Draft7Validator({**payload(channel), "components": DOCUMENT["components"]})


def checked(channel, body):
    message = json.loads(body)
    validator(channel).validate(message)
    return message


def example(subject):
    """The least that the subject accepts."""
    return _least(payload(subject))


def breaches(subject):
    """Bodies that break the contract, each with the field at fault if there is one."""
    good = example(subject)
    yield from ((body, None) for body in (b"", b"not JSON", b"\xff\xfe", b"[]", b"null", b"7"))
    yield json.dumps(good).encode()[:-1], None
    yield b"[" * 10_000, None
    for field in payload(subject).get("required", []):
        yield json.dumps({k: v for k, v in good.items() if k != field}).encode(), field
    wrong = [{field: [[]]} for field in payload(subject)["properties"]]
    for change in [*wrong, {"workspace": "../other"}, {"agent": "a b:*"}]:
        if not validator(subject).is_valid(good | change):
            yield json.dumps(good | change).encode(), *change


def _least(schema):
    schema = _resolved(schema)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _least(choices[0])
    if "const" in schema or "enum" in schema:
        return schema.get("const") or schema["enum"][0]
    if schema["type"] == "array":
        return [_least(schema["items"]) for _ in range(schema.get("minItems", 0))]
    if schema["type"] == "object":
        fields = schema.get("required", [])
        return {name: _SAMPLES.get(name) or _least(schema["properties"][name]) for name in fields}
    return _PLAINEST[schema["type"]]


def _resolved(schema):
    name = schema.get("$ref", "").rpartition("/")[2]
    return DOCUMENT["components"]["schemas"][name] if name else schema

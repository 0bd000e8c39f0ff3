"""contracts/asyncapi.json says what the code does."""

import re

from rounds_contracts import asyncapi
from tests.broker import contract

RENEW = ".venv/bin/python -m rounds_contracts.asyncapi >contracts/asyncapi.json"


def test_the_committed_document_is_current():
    is_current = asyncapi.document() == contract.DOCUMENT
    assert is_current, f"The contracts have changed. Run: {RENEW}"


def test_subjects_are_found_wherever_a_module_keeps_them():
    alone, in_a_dict, in_an_object = "ao-messenger.submit", "notifier.ping", "research-agent.turn"
    for name in (alone, in_a_dict, in_an_object, "relay", "confirm.research-agent"):
        assert f"rounds.v1.{name}" in contract.OPERATIONS


def test_no_subject_is_defined_outside_the_contracts():
    root = contract.PATH.parents[1]
    sources = [
        path for part in ("cli", "services", "shared") for path in root.glob(f"{part}/**/*.py")
    ]
    assert sources
    assert [path for path in sources if re.search(r"[\"']rounds\.v1\.", path.read_text())] == []


def test_a_reply_holds_a_result_or_an_error_but_not_both():
    is_valid = contract.validator("rounds.v1.research-agent.create.reply").is_valid
    result, error = {"agent_id": "a"}, {"message": "", "type": "", "code": "not_found"}
    assert is_valid({"result": result, "error": None})
    assert is_valid({"result": None, "error": error})
    for wrong in ({}, {"result": {}}, {"result": result, "error": error}):
        assert not is_valid(wrong)

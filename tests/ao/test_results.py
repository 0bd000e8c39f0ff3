"""From what a process computed to a tool's `result`."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rounds_ao.results import read_result
from rounds_contracts.ao import Delivery, Write
from rounds_shared.ao import replies
from tests.support.ao import PROCESS

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def reply_to(computed):
    delivery = Delivery.model_validate_json(read_result(computed, "me").model_dump_json())
    return replies.written(Write(kind="send", process_id=PROCESS), delivery)


@settings(max_examples=40)
@given(VALUES, st.booleans())
def test_json_is_parsed_exactly_once(value, twice):
    value = json.dumps(value) if twice else value
    for computed in ({"Messages": [{"Data": json.dumps(value)}]}, {"Output": json.dumps(value)}):
        assert json.dumps(reply_to(computed)["result"]) == json.dumps(value)


@settings(max_examples=40)
@given(st.dictionaries(st.sampled_from(["Output", "Messages", "Error"]), VALUES))
def test_any_result_gives_a_reply(computed):
    assert reply_to(computed)["success"] is not bool(computed.get("Error"))


@pytest.mark.parametrize(
    ("computed", "result"),
    [
        ({}, "No response data"),
        ({"Output": [], "Messages": []}, "No response data"),
        ({"Output": {"data": "", "prompt": "aos> "}}, "No response data"),
        ({"Output": {"data": "\x1b[32mplain\x1b[0m text"}}, "plain text"),
        ({"Output": {"data": 0}}, 0),
        ({"Output": {"data": {"result": False}}}, {"result": False}),
        ({"Output": {"data": {"output": "2", "json": "undefined", "prompt": "aos> "}}}, 2),
        ({"Output": {"data": "NaN"}}, "NaN"),
        ({"Output": {"data": "1e999"}}, "1e999"),
        ({"Output": {"data": "[" * 9999}}, "[" * 9999),
        ({"Output": {"data": "cut \ud83d"}}, "cut ?"),
        ({"Output": {"data": "printed"}, "Messages": [{"Data": "replied"}]}, "replied"),
        ({"Messages": [{"Target": "me", "Data": "1"}, {"Target": "other", "Data": "2"}]}, 1),
        ({"Messages": [{"Data": "", "Tags": ["kept"]}]}, {"Data": "", "Tags": ["kept"]}),
        ({"messages": [{"data": "false"}]}, False),
    ],
    ids=range(15),
)
def test_the_reply_comes_before_the_output(computed, result):
    assert json.dumps(reply_to(computed)["result"]) == json.dumps(result)


@pytest.mark.parametrize(
    ("computed", "error"),
    [
        ({"Error": "\x1b[31mline 1: boom\x1b[0m"}, "the process failed: line 1: boom"),
        ({"Output": {"data": "Message is not trusted. From: a"}}, "Authority"),
        ({"Messages": [{"Data": "Message is not trusted by this process!"}]}, "not trusted"),
    ],
)
def test_a_fault_in_the_process_is_a_failure(computed, error):
    reply = reply_to(computed)
    assert (reply["success"], reply["status"]) == (False, "failed")
    assert error in reply["error"]


def test_a_model_gets_the_start_of_a_long_result_and_all_else():
    shown = json.loads(replies.for_model(reply_to({"Output": "x" * 10**6})))
    assert (len(shown["result"]), shown["processId"]) == (replies.MODEL_CHARS, PROCESS)
    assert "1,000,002 characters" in shown["cut"]

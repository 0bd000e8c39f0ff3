"""Validation, correlation and formatting of chat messages."""

import ast
import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rounds_gateway.chat import claude_request, compatible
from rounds_gateway.chat.request import read_chat, read_options
from rounds_shared import tool_messages
from rounds_shared.tool_messages import InvalidMessagesError, to_anthropic
from tests.support import provider_rules
from tests.support.public_data import ROOT, strict_model

USER = {"role": "user", "content": "Go"}
TOOL = {"type": "function", "function": {"name": "f"}}


def call(name="a", **function):
    return {"id": name, "type": "function", "function": {"name": "f", "arguments": "{}"} | function}


def calling(*calls):
    return {"role": "assistant", "content": None, "tool_calls": list(calls)}


def result(name="a", content="Found"):
    return {"role": "tool", "tool_call_id": name, "content": content}


def chat(messages, stored=(), **more):
    body = {"model": "m", "messages": messages, **more}
    return read_chat(body, read_options(body), stored)


def for_claude(messages, **more):
    return claude_request.convert(chat(messages, **more), "m", 100)


def faults(messages, **more):
    with pytest.raises(InvalidMessagesError) as refusal:
        for_claude(messages, **more)
    return [f"{fault.param} {fault.code}" for fault in refusal.value.faults]


ONE_FAULT = {
    "[0] invalid_type": ["text"],
    "[0].role invalid_value": [{"role": "function", "content": "x"}],
    "[0].tool_call_id missing_tool_call_id": [result(7)],
    "[0].tool_call_id unknown_tool_call_id": [result()],
    "[3].tool_call_id unknown_tool_call_id": [calling(call()), result(), USER, result()],
    "[2].tool_call_id duplicate_tool_result": [calling(call()), result(), result()],
    "[0].tool_calls[1].id unanswered_tool_call": [calling(call(), call("b")), result()],
    "[0].tool_calls[0].id unanswered_tool_call": [calling(call()), USER],
    "[0].tool_calls[1].id invalid_tool_call_id": [calling(call(), call()), result()],
    "[0].tool_calls[0].id invalid_tool_call_id": [calling(call(""))],
    "[1].content invalid_content": [calling(call()), result(content=[])],
    "[0].content invalid_content": [{"role": "assistant"}],
    "[1].content[0].type invalid_content": [calling(call()), result(content=[{"type": "file"}])],
    "[0].content[0].text invalid_content": [{"role": "user", "content": [{"type": "text"}]}],
    "[0].tool_calls empty_array": [calling()],
    "[0].tool_calls invalid_type": [calling() | {"tool_calls": {}}],
    "[0].tool_calls invalid_value": [USER | {"tool_calls": [call()]}],
    "[0].tool_calls[0].type invalid_value": [calling(call() | {"type": "custom"}), result()],
    "[0].tool_calls[0].function invalid_type": [calling({"id": "a"}), result()],
    "[0].tool_calls[0].function.arguments invalid_type": [calling(call(arguments={})), result()],
    "[0].tool_calls[0].function.name invalid_value": [
        calling({"id": "a", "function": {"name": "f\n", "arguments": ""}}),
        result(),
    ],
    " invalid_content": [{"role": "user", "content": [{"type": "input_audio", "input_audio": {}}]}],
}


@pytest.mark.parametrize(("fault", "messages"), ONE_FAULT.items(), ids=ONE_FAULT)
def test_each_rule_names_its_field(fault, messages):
    assert faults(messages) == [f"messages{fault}"]


@pytest.mark.parametrize(
    ("more", "param"),
    [
        ({"tools": {}}, "tools"),
        ({"tools": [{"type": "custom"}]}, "tools[0].type"),
        ({"tools": [{"type": "function"}]}, "tools[0].function"),
        ({"tools": [TOOL | {"function": {"name": "a.b"}}]}, "tools[0].function.name"),
        ({"tools": [TOOL, TOOL]}, "tools[1].function.name"),
        ({"tools": [TOOL | {"function": {"name": "f", "description": 1}}]}, "description"),
        ({"tools": [TOOL | {"function": {"name": "f", "parameters": [1]}}]}, "parameters"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"tools": [TOOL], "tool_choice": TOOL | {"function": {"name": "g"}}}, "tool_choice"),
        ({"max_tokens": "many"}, "max_tokens"),
    ],
)
def test_tools_and_options_are_checked_too(more, param):
    [fault] = faults([USER], **more)
    assert fault.split()[0].endswith(param)


def test_every_fault_is_listed_in_the_order_met_up_to_a_limit():
    messages = [calling(call()), result("b", None), {"role": "user"}]
    assert faults(messages, tools=[{}]) == [
        "messages[1].tool_call_id unknown_tool_call_id",
        "messages[1].content invalid_content",
        "messages[0].tool_calls[0].id unanswered_tool_call",
        "messages[2].content invalid_content",
        "tools[0].type invalid_value",
    ]
    assert len(faults([result()] * 5000)) == 1000


def test_a_fault_is_placed_in_the_request_or_in_its_session():
    assert faults([result("b")], stored=[USER, calling(call())]) == [
        "messages[0].tool_call_id unknown_tool_call_id",
        "session.messages[1].tool_calls[0].id unanswered_tool_call",
    ]


def test_results_reach_claude_first_and_in_call_order_under_safe_ids():
    body = for_claude(
        [
            {"role": "developer", "content": "Be brief"},
            calling(call("a.1", arguments="[1e999]"), call("a:1", arguments=" ")),
            result("a:1", ""),
            result("a.1"),
            {"role": "system", "content": "Later"},
            {"role": "assistant", "refusal": "No"},
        ]
    )
    assert body["system"] == [{"type": "text", "text": "Be brief"}]
    assert body["tool_choice"] == {"type": "none"}
    go_on, uses, results, _, go_on_again = (message["content"] for message in body["messages"])
    assert go_on == go_on_again == [{"type": "text", "text": "Go on."}]
    assert [(use["id"], use["input"]) for use in uses] == [
        ("a_1", {"_raw": "[1e999]"}),
        ("a_1_1", {}),
    ]
    assert results == [
        {"type": "tool_result", "tool_use_id": "a_1", "content": "Found"},
        {"type": "tool_result", "tool_use_id": "a_1_1"},
        {"type": "text", "text": "<system>\nLater\n</system>"},
    ]


@pytest.mark.parametrize(
    ("mode", "kind"), [("auto", "auto"), ("none", "none"), ("required", "any")]
)
def test_each_mode_of_choosing_a_tool_reaches_claude(mode, kind):
    assert for_claude([USER], tools=[TOOL], tool_choice=mode)["tool_choice"] == {"type": kind}


def test_images_documents_schemas_and_settings_reach_claude():
    parts = [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        {"type": "image_url", "image_url": {"url": "https://example.org/a.png"}},
        {"type": "file", "file": {"file_data": "data:application/pdf;base64,BBBB"}},
    ]
    schema = {"anyOf": [{"required": ["x"]}]}
    body = for_claude(
        [{"role": "user", "content": parts}],
        tools=[{"type": "function", "function": {"name": "f", "parameters": schema}}],
        tool_choice=TOOL,
        parallel_tool_calls=False,
        stop="END",
        temperature=0,
        response_format={"type": "json_schema", "json_schema": {"schema": {"type": "object"}}},
    )
    assert [block["source"] for block in body["messages"][0]["content"]] == [
        {"type": "base64", "media_type": "image/png", "data": "AAAA"},
        {"type": "url", "url": "https://example.org/a.png"},
        {"type": "base64", "media_type": "application/pdf", "data": "BBBB"},
    ]
    assert body["tools"][0]["input_schema"] == {"type": "object"}
    assert json.dumps(schema) in body["tools"][0]["description"]
    assert body["tool_choice"] == {"type": "tool", "name": "f", "disable_parallel_tool_use": True}
    assert (body["stop_sequences"], "temperature" in body) == (["END"], False)
    assert body["output_config"]["format"]["schema"] == {"type": "object"}


TEXT = st.text(max_size=8) | st.sampled_from(["", " \n", '{"a": 1}', '{"a": 1e999}', "[1]"])
CONTENT = TEXT | st.lists(TEXT.map(lambda t: {"type": "text", "text": t}), min_size=1, max_size=2)
IDS = st.sampled_from(["a", "a.b", "a:b", "a_b", "a_b_2", "é", "x" * 41, "x" * 42])


@st.composite
def steps(draw):
    role = draw(st.sampled_from(["system", "developer", "user", "assistant", "calls"]))
    if role != "calls":
        return [{"role": role, "content": draw(CONTENT)}]
    ids = draw(st.lists(IDS, min_size=1, max_size=4, unique=True))
    made = calling(*(call(name, arguments=draw(TEXT)) for name in ids))
    results = [result(name, draw(CONTENT)) for name in draw(st.permutations(ids))]
    return [made | {"content": draw(st.none() | CONTENT)}, *results]


HISTORIES = st.lists(steps(), min_size=1, max_size=6).map(lambda s: [m for step in s for m in step])


def strings(value):
    if isinstance(value, str):
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [text for item in inner for text in strings(item)]


@given(HISTORIES)
def test_any_valid_history_is_accepted_by_both_providers_with_no_text_lost(messages):
    claude, openai = for_claude(messages), compatible._body(chat(messages), "m")
    provider_rules.check_anthropic(claude)
    provider_rules.check_openai(openai)
    if strict := strict_model():
        strict.check_anthropic(claude, False, set())
        strict.check_openai(openai)
    for text in filter(str.strip, strings([message["content"] for message in messages])):
        assert all(any(text in sent for sent in strings(body)) for body in (claude, openai))


@given(HISTORIES, HISTORIES)
def test_a_longer_history_only_adds_to_what_claude_was_sent(earlier, later):
    reply = {"role": "assistant", "content": "Reply"}
    system, sent = to_anthropic.conversation(chat(earlier).steps)
    same_system, more = to_anthropic.conversation(chat([*earlier, reply, *later]).steps)
    assert (same_system, more[: len(sent)]) == (system, sent)


JUNK = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "a", "tool", "assistant", "user", "text"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*result(), *call(), "tool_calls", "text"]), inner)
    ),
)


@given(st.lists(JUNK, min_size=1, max_size=3), JUNK, JUNK)
def test_any_json_is_converted_or_refused_with_the_one_error(messages, tools, choice):
    try:
        body = for_claude(messages, tools=tools, tool_choice=choice)
    except InvalidMessagesError:
        return
    provider_rules.check_anthropic(body)


def nesting(node):
    blocks = (ast.If, ast.For, ast.While, ast.With, ast.Try, ast.Match)
    chained = node.orelse if isinstance(node, ast.If) and len(node.orelse) == 1 else []
    depths = (
        nesting(child) + (isinstance(child, blocks) and child not in chained)
        for child in ast.iter_child_nodes(node)
    )
    return max(depths, default=0)


def test_the_package_stays_small():
    for path in Path(tool_messages.__file__).parent.glob("*.py"):
        assert len(path.read_text().splitlines()) < 200
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.FunctionDef):
                assert node.end_lineno - node.lineno + 1 < 50, node.name
                assert len(node.args.args + node.args.kwonlyargs) <= 5, node.name
                assert nesting(node) <= 3, node.name


def test_the_docs_example_prints_what_the_docs_say(capsys):
    page = (ROOT / "docs/tool-messages.md").read_text()
    code, output = re.search(r"```python\n(.*?)```.*?```text\n(.*?)```", page, re.DOTALL).groups()
    exec(code, {})
    assert capsys.readouterr().out == output

"""What a model sees of a history, at any limit."""

import json

from hypothesis import given
from hypothesis import strategies as st

from rounds_contracts.turns import Function, Origin, ToolCall, ToolSpec
from rounds_shared.conversation import compaction
from rounds_shared.conversation.context import Context, tokens_in
from rounds_shared.conversation.entries import (
    AssistantEntry,
    Request,
    SummaryEntry,
    ToolEntry,
    UserEntry,
)
from rounds_shared.models.anthropic import Anthropic
from rounds_shared.models.openai import OpenAI
from rounds_shared.models.wire import RECENT_BYTES, Wire
from rounds_shared.settings import Settings
from tests.support.provider_rules import check_anthropic, check_openai

SIZE = st.integers(0, 3000)
# A turn is a list of steps, and a step is the sizes of its calls' results.
TURNS = st.lists(
    st.lists(st.lists(SIZE, min_size=1, max_size=4), max_size=3), min_size=1, max_size=6
)


def assert_valid(context, request):
    settings = Settings(model="openai:any", model_key="any")
    for dialect, check in [
        (OpenAI(settings), check_openai),
        (Anthropic(settings), check_anthropic),
    ]:
        tools = [ToolSpec(name="t", description="", parameters={})]
        wire = Wire(dialect, dialect.request("Instructions", tools), "", tools)
        body = wire.body(context.view)
        check(json.loads(body))
        assert b"Instructions" in body
        assert request.encode() in body


@given(TURNS, st.integers(100, 3000))
def test_any_limit_keeps_the_request_and_each_call_with_its_results(turns, limit):
    context, journal, base = Context(0, limit), [], 0

    def record(*entries):
        journal.extend(entries)
        context.extend(entries)

    for number, steps in enumerate(turns):
        turn, origin = f"request {number}", Origin(channel="direct", turn="any")
        record(UserEntry(content=turn, turn=turn, request=Request(origin=origin)))
        for sizes in steps:
            made = Function(name="t", arguments="{}")
            calls = [ToolCall(id=f"c{index}", function=made) for index in range(len(sizes))]
            record(AssistantEntry(content="", turn=turn, tool_calls=calls))
            for call, size in zip(calls[::-1], sizes, strict=True):
                record(ToolEntry(content="é" * size, turn=turn, tool_call_id=call.id))
            if plan := compaction.plan(context, limit):
                assert tokens_in(plan.transcript) <= limit
                base = min(plan.keep_from, context.turn_start)
                record(SummaryEntry(content="gist", turn=turn, keep_from=plan.keep_from))
                assert context.tokens <= limit
            assert_valid(context, turn)
        record(AssistantEntry(content="answer", turn=turn))

    # A worker with no cache reads from the last summary's base, and must see the same.
    cold = Context(base, limit)
    cold.extend(journal[base:])
    assert [(s.position, s.entry.content) for s in cold.view] == [
        (s.position, s.entry.content) for s in context.view
    ]


@given(st.lists(st.integers(0, RECENT_BYTES), min_size=1, max_size=8))
def test_a_growing_history_is_sent_whole_and_leaves_earlier_requests_alone(sizes):
    settings = Settings(model="openai:any", model_key="any")
    texts = [f"{number} " + "é" * size for number, size in enumerate(sizes)]
    for dialect in (OpenAI(settings), Anthropic(settings)):
        context, sent = Context(0, 10**6), []
        wire = Wire(dialect, dialect.request("Instructions", []), "", [])
        for text in texts:
            context.extend([UserEntry(content=text)])
            sent.append(wire.pieces(context.view))
        for count, pieces in enumerate(sent, 1):
            messages = json.loads(b"".join(pieces))["messages"]
            said = [message["content"] for message in messages if message["role"] == "user"]
            assert [s if isinstance(s, str) else s[0]["text"] for s in said] == texts[:count]

"""/v1 with a model name that is not an agent."""

import asyncio
import json
from io import BytesIO

import openai
import pytest
from aiohttp import web

from tests.support.api import eventually
from tests.support.chat import WEATHER, answers, complete, said, user
from tests.support.loopback import serving
from tests.support.model import Gate, say, tool, use
from tests.support.public_data import DATA, needs_data, strict_model
from tests.support.stack import GATEWAY

DOWN = {"model_url": "http://127.0.0.1:9"}
both_providers = pytest.mark.parametrize("provider", ["openai", "anthropic"])
streamed_or_not = pytest.mark.parametrize("stream", [False, True])


def session(name):
    return {"model": "m", "tools": [WEATHER], "extra_body": {"session_id": name}}


@both_providers
@streamed_or_not
async def test_a_tool_loop_with_parallel_calls_and_thinking(stack, model, sdk, provider, stream):
    one = sdk(await stack.add(GATEWAY, model=f"{provider}:any"))
    other = sdk(await stack.add(GATEWAY, model=f"{provider}:any"))
    calls = [tool("weather", city="Zürich"), tool("weather")]
    if provider == "anthropic":
        calls[1]["arguments"] = ""
    model.script("client", use(*calls, text="Checking", thinking="Two places"), say("Fine"))
    request = {"model": "chosen", "tools": [WEATHER]}
    first = await complete(one, stream, messages=[user("Go")], **request)

    made = first.choices[0].message.tool_calls
    assert [json.loads(call.function.arguments) for call in made] == [{"city": "Zürich"}, {}]
    assert (first.choices[0].finish_reason, first.usage.total_tokens) == ("tool_calls", 10)
    history = [user("Go"), said(first), *answers(first, "Sun", "Rain")[::-1]]
    second = await complete(other, stream, messages=history, **request)
    assert (second.choices[0].message.content, second.choices[0].finish_reason) == ("Fine", "stop")
    seen = model.last_seen("client")
    assert seen.index("Sun") < seen.index("Rain")
    assert ("Two places" in seen) == (provider == "anthropic")
    assert model.requests["client"][-1]["model"] == "chosen"

    for edited in (
        [user("Edited"), *history[1:]],
        [history[0], history[1] | {"content": "E"}, *history[2:]],
    ):
        await complete(one, stream, messages=edited, **request)
        assert "Two places" not in model.last_seen("client")


async def test_a_model_that_refuses_a_forced_tool_is_asked_for_it_in_words(stack, model, sdk):
    client = sdk(await stack.add(GATEWAY, model="anthropic:any"))
    model.script("client", say("tool_choice: no", status=400), use(tool("weather"), thinking="Hm"))
    request = {"model": "m", "tools": [WEATHER]}
    reply = await complete(client, True, messages=[user("Go")], tool_choice=WEATHER, **request)

    assert [r["tool_choice"]["type"] for r in model.requests["client"]] == ["tool", "auto"]
    assert "calling the tool weather" in model.last_seen("client")
    history = [user("Go"), said(reply), *answers(reply, "Sun")]
    await complete(client, False, messages=history, **request)
    assert "Hm" in model.last_seen("client")


@both_providers
@streamed_or_not
async def test_a_providers_error_keeps_its_status_and_wait(stack, model, sdk, provider, stream):
    api = await stack.add(GATEWAY, model=f"{provider}:any", model_key="sk-very-secret")
    model.script("client", say("Slow down, sk-very-secret", status=429, retry_after=7))
    with pytest.raises(openai.RateLimitError, match=r"Slow down, \[key\]") as refusal:
        await complete(sdk(api, max_retries=0), stream, model="m", messages=[user("Go")])
    assert refusal.value.response.headers["Retry-After"] == "7"
    assert len(model.requests["client"]) == 1


@both_providers
async def test_a_stream_that_breaks_ends_in_an_error_and_stores_nothing(
    stack, model, sdk, provider
):
    client = sdk(await stack.add(GATEWAY, model=f"{provider}:any"))
    model.script("client", say("A long answer that breaks off half-way through", broken=True))
    with pytest.raises(openai.APIError, match="broke off"):
        await complete(client, True, messages=[user("Go")], **session("s"))
    assert (await client.get("/sessions", cast_to=object))["data"] == []


@streamed_or_not
async def test_a_client_that_hangs_up_ends_the_providers_request(stack, model, sdk, stream):
    client = sdk(await stack.add(GATEWAY))
    model.script("client", say("Never sent", gate=(gate := Gate())))
    asking = asyncio.create_task(complete(client, stream, model="m", messages=[user("Go")]))
    await gate.reached.wait()
    asking.cancel()
    await gate.dropped.wait()


async def test_so_does_one_that_hangs_up_in_the_middle_of_a_stream(stack, sdk):
    gate = Gate()

    async def endless(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(b'data: {"choices": []}\n\n')
        await gate.hold()

    async with serving(endless) as url:
        client = sdk(await stack.add(GATEWAY, model_url=url))
        stream = await client.chat.completions.create(model="m", messages=[user("Go")], stream=True)
        await stream.close()
        await gate.dropped.wait()


async def test_what_cannot_be_sent_says_why(stack, model, sdk):
    api = await stack.add(GATEWAY)
    orphan = {"role": "tool", "tool_call_id": "a", "content": "Private"}
    with pytest.raises(openai.UnprocessableEntityError) as refusal:
        await complete(sdk(api), True, model="m", messages=[user("Go"), orphan, {"role": "user"}])
    error = refusal.value
    assert (error.param, error.code) == ("messages[1].tool_call_id", "unknown_tool_call_id")
    assert [fault["param"] for fault in error.body["details"]][1:] == ["messages[2].content"]
    assert "Private" not in str(error)
    for body, status in [(b"[", 400), (b"{}", 422), (b" " * (32 * 2**20 + 1), 413)]:
        async with api.session.post(f"{api.url}/v1/chat/completions", data=BytesIO(body)) as reply:
            assert (reply.status, list(await reply.json())) == (status, ["error"])
    assert not model.requests

    for settings, cause in [({"model": "extractive"}, "set ROUNDS_MODEL"), (DOWN, "connection")]:
        client = sdk(await stack.add(GATEWAY, **settings), max_retries=0)
        with pytest.raises(openai.APIStatusError, match=cause):
            await complete(client, False, model="gpt", messages=[user("Go")])


async def test_half_a_character_is_mended(stack):
    api = await stack.add(GATEWAY)
    body = {"model": "m", "messages": [user("Cut \ud83e")]}
    async with api.session.post(f"{api.url}/v1/chat/completions", json=body) as reply:
        assert (await reply.json())["choices"][0]["message"]["content"] == "Cut \ufffd"


@both_providers
@streamed_or_not
async def test_a_session_takes_only_new_messages_at_any_replica(
    stack, model, sdk, provider, stream
):
    one, other = [sdk(await stack.add(GATEWAY, model=f"{provider}:any")) for _ in range(2)]
    model.script("client", use(tool("weather")), say("Fine"))
    first = await complete(one, stream, messages=[user("Go")], **session("a/b"))
    with pytest.raises(openai.UnprocessableEntityError, match=r"session\.messages\[1\]"):
        await complete(other, stream, messages=[user("Too soon")], **session("a/b"))
    await complete(other, stream, messages=answers(first, "Sun"), **session("a/b"))

    assert "Go" in model.last_seen("client")
    shown = await one.get("/sessions/a/b", cast_to=object)
    assert [m["content"] or "" for m in shown["messages"]] == ["Go", "", "Sun", "Fine"]
    [listed] = (await one.get("/sessions", cast_to=object))["data"]
    assert (listed["id"], listed["message_count"]) == ("a/b", 4)
    await one.delete("/sessions/a/b", cast_to=object)
    for request in (one.get, one.delete):
        with pytest.raises(openai.NotFoundError):
            await request("/sessions/a/b", cast_to=object)


async def test_a_session_takes_a_retry_once_refuses_a_race_and_expires(stack, model, sdk, redis):
    client = sdk(await stack.add(GATEWAY, session_seconds=3), max_retries=0)
    for retries in "01":
        headers = {"x-stainless-retry-count": retries}
        await complete(client, False, messages=[user("Go")], extra_headers=headers, **session("s"))
    model.script("client", say("Slow", gate=(gate := Gate())))
    slow = asyncio.create_task(complete(client, False, messages=[user("A")], **session("s")))
    await gate.reached.wait()
    await complete(client, False, messages=[user("B")], **session("s"))
    gate.open()
    with pytest.raises(openai.ConflictError):
        await slow

    shown = await client.get("/sessions/s", cast_to=object)
    assert [message["content"] for message in shown["messages"]] == ["Go", "Go", "B", "B"]

    async def gone():
        return not await redis.exists("gw:session:s", "gw:session-state:s")

    await eventually(gone)
    assert (await client.get("/sessions", cast_to=object))["data"] == []


@needs_data
@both_providers
async def test_cases_from_public_bug_reports(stack, provider):
    strict = strict_model().StrictModel(refuse_forced=True)
    async with serving(strict.answer) as url:
        base = url if provider == "anthropic" else f"{url}/v1"
        api = await stack.add(GATEWAY, model=f"{provider}:any", model_url=base)
        for case in map(json.loads, (DATA / "tool-messages/cases.jsonl").read_bytes().splitlines()):
            strict.received.clear()
            endpoint, expected = f"{api.url}/v1/chat/completions", case["expect"]
            async with api.session.post(endpoint, json=case["request"]) as reply:
                body = await reply.json()
            assert reply.status == expected["status"], (case["id"], body)
            if reply.status == 422:
                assert (body["error"]["param"], strict.received) == (expected["param"], [])
            for text in expected["must_reach_backend"]:
                sent = json.dumps(strict.received[-1]["body"])
                assert json.dumps(text)[1:-1] in sent, case["id"]

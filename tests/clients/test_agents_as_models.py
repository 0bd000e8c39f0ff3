"""/v1 with an agent as the model."""

import asyncio

import openai
import pytest

from tests.support.api import eventually
from tests.support.chat import WEATHER, answers, complete, said, user
from tests.support.model import Gate, delegate, say, tool, use
from tests.support.stack import NOTIFIER

streamed_or_not = pytest.mark.parametrize("stream", [False, True])
WITH_TOOL = {"model": "rounds", "tools": [WEATHER]}


def text(reply):
    return reply.choices[0].message.content


async def relay(api, model, news):
    model.script("dmd", use(tool("message_to_interaction_agent", message=news)))
    async with api.events() as events:
        await api.ask("Look", "dmd")
        await events.until("relay")


async def test_models_are_the_agents_and_the_providers_own(api, sdk):
    client = sdk(api)
    await api.create("dmd")
    names = [model.id async for model in client.models.list()]
    assert names == ["rounds", "rounds/default/dmd", "scripted"]
    assert [(await client.models.retrieve(name)).id for name in names] == names
    for name in ("rounds/default/dmd", "rounds/ward"):
        await complete(client, False, model=name, messages=[user("Old"), user(name)])
    assert await api.said("user", "dmd") == ["rounds/default/dmd"]
    assert await api.workspace("ward").said("user") == ["rounds/ward"]
    for name in ("rounds/default/nobody", "rounds/a:b"):
        with pytest.raises(openai.NotFoundError):
            await complete(client, True, model=name, messages=[user("Go")])
        with pytest.raises(openai.NotFoundError):
            await client.models.retrieve(name)


async def test_messages_stream_during_the_turn_and_sources_follow_the_answer(api, model, sdk):
    await api.upload('{"pmid": 1, "title": "A <b>paper"}')
    gate = Gate()
    model.script(
        "interaction", use(tool("send_message", message="Early")), say("[PMID:1]", gate=gate)
    )
    stream = await sdk(api).chat.completions.create(
        model="rounds", messages=[user("Go")], stream=True
    )
    pieces = []
    async for chunk in stream:
        pieces.append(chunk.choices[0].delta.content or "")
        if "Early" in pieces:
            gate.open()
    assert "".join(pieces).startswith("Early\n\n[PMID:1]\n\nSources:\n- [PMID:1] A \\<b>paper <")


async def test_a_preprint_is_flagged_among_the_sources(api, model, sdk):
    await api.upload('{"pmid": 1, "title": "Early", "publication_types": ["Preprint"]}')
    model.script("interaction", say("[PMID:1]"))
    reply = await sdk(api).chat.completions.create(model="rounds", messages=[user("Go")])
    assert "- [PMID:1] PREPRINT: Early <" in text(reply)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@streamed_or_not
async def test_the_clients_results_join_the_history_and_relays_wait(
    stack, model, sdk, provider, stream
):
    api = await stack.start(model=f"{provider}:scripted")
    await api.create("dmd")
    calls = [tool("weather", city="A"), tool("list_agents"), tool("weather", city="B")]
    model.script("interaction", use(*calls, text="Checking", thinking="Hm"), say("Fine"))
    first = await complete(sdk(api), stream, messages=[user("Go")], **WITH_TOOL)
    assert (text(first), first.choices[0].finish_reason) == ("Checking", "tool_calls")
    assert first.usage.total_tokens == 10
    assert (await api.finish((await api.history())[0]["turn"]))["status"] == "waiting"
    await relay(api, model, "News")
    api = await stack.restart()

    history = [user("Go"), said(first), *answers(first, "Sun", "Rain")]
    assert text(await complete(sdk(api), stream, messages=history, **WITH_TOOL)) == "Fine"
    roles = [message["role"] for message in await api.history()]
    assert roles == ["user", "assistant", "tool", "tool", "tool", "assistant", "user"]
    assert (await api.said("tool"))[1:] == ["Sun", "Rain"]
    await api.assert_sound()
    assert "weather" not in str(model.requests["interaction"][-1]["tools"])


async def test_another_message_closes_the_clients_calls_as_unanswered(api, model, sdk):
    client = sdk(api)
    await api.create("dmd")
    model.script("interaction", use(tool("weather")))
    first = await complete(client, False, messages=[user("Go")], **WITH_TOOL)
    await relay(api, model, "News")
    await api.ask("Never mind")

    _, _, closed, news, asked, _ = (message["content"] for message in await api.history())
    assert closed.startswith("Unanswered")
    assert (news, asked) == ("Agent dmd reports: News", "Never mind")
    late = [user("Go"), said(first), *answers(first, "Sun")]
    with pytest.raises(openai.UnprocessableEntityError, match="closed its calls"):
        await complete(client, False, messages=late, **WITH_TOOL)
    assert text(await complete(client, False, messages=[*late, user("On")], **WITH_TOOL)) == "On"
    await api.assert_sound()


async def test_results_and_a_message_can_come_together_in_a_session(api, model, sdk):
    request = WITH_TOOL | {"extra_body": {"session_id": "s"}}
    model.script("interaction", use(tool("weather")))
    first = await complete(sdk(api), False, messages=[user("Go")], **request)
    await complete(sdk(api), False, messages=[*answers(first, "Sun"), user("And?")], **request)
    assert [m["content"] for m in await api.history()] == ["Go", "", "Sun", "And?", "And?"]


async def test_a_long_tool_loop_is_compacted_and_stays_valid(stack, model, sdk):
    api = await stack.start(context_tokens=300)
    model.otherwise["interaction"] = lambda _: use(tool("weather"))
    model.otherwise["summary"] = say("So far")
    request = WITH_TOOL | {"extra_body": {"session_id": "s"}}
    messages = [user("Go")]
    for _ in range(8):
        messages = answers(await complete(sdk(api), False, messages=messages, **request), "x" * 350)
    assert await api.said("system")
    del model.otherwise["interaction"]
    await (await stack.restart()).assert_sound()


async def test_an_sdks_retry_joins_the_turn_and_the_same_words_again_are_a_new_one(api, model, sdk):
    model.script("interaction", say("Slow", gate=(gate := Gate())))
    asyncio.get_running_loop().call_later(1.2, gate.open)
    request = {"model": "rounds", "messages": [user("Go")]}
    assert text(await complete(sdk(api, timeout=1, max_retries=9), False, **request)) == "Slow"
    assert await api.said("user") == ["Go"]

    for headers in ({}, {"Idempotency-Key": "k/1"}, {"Idempotency-Key": "k/1"}):
        await complete(sdk(api), False, extra_headers=headers, **request)
    assert await api.said("user") == ["Go"] * 3


async def test_a_late_delegate_is_waited_for(stack, model, sdk):
    api = await stack.start(delegate_timeout=0.2, without=[NOTIFIER])
    await api.create("dmd")
    model.script("interaction", use(delegate("dmd")), say("Soon"))
    model.script("dmd", say("Late", gate=(gate := Gate())))
    asking = asyncio.create_task(complete(sdk(api), False, model="rounds", messages=[user("Go")]))
    await eventually(lambda: api.said("tool"))
    gate.open()
    assert (text(await asking), asking.result().usage.total_tokens) == ("Soon\n\nLate", 30)


async def test_what_an_agent_cannot_take_or_finish_is_an_error(api, model, sdk):
    client = sdk(api)
    image = [{"type": "image_url", "image_url": {"url": "data:,"}}]
    own = {"type": "function", "function": {"name": "list_agents"}}
    for request, cause in [
        ({"messages": [user(image)]}, "only text"),
        ({"messages": [user("Go"), {"role": "assistant", "content": "Hi"}]}, "must end with"),
        ({"messages": [user("x" * 100_001)]}, "100,000 characters"),
        ({"messages": [user("Go")], "n": 2}, "one choice"),
        ({"messages": [user("Go")], "tools": [own]}, "Rename yours"),
    ]:
        with pytest.raises(openai.APIStatusError, match=cause):
            await complete(client, True, model="rounds", **request)
    assert await api.history() == []

    for stream in (False, True):
        model.script("interaction", say("Wrong key", status=401))
        with pytest.raises(openai.APIError, match="Wrong key"):
            await complete(client, stream, model="rounds", messages=[user("Go")])
    assert len(model.requests["interaction"]) == 2

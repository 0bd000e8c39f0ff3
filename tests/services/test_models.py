"""Both providers' wires, their failures, budgets and compaction."""

import json
import time

import pytest

from rounds_shared import retry
from tests.support.api import eventually
from tests.support.model import Gate, delegate, say, tool, use

both_providers = pytest.mark.parametrize("provider", ["openai", "anthropic"])


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.01)


@both_providers
async def test_whatever_a_model_calls_the_next_request_is_valid(stack, model, provider):
    api = await stack.start(model=f"{provider}:scripted")
    odd = [
        {"id": "same.id", "name": "list_agents", "arguments": ""},
        {"id": "same.id", "name": "no such tool", "arguments": "{}"},
        {"id": "", "name": "create_agent", "arguments": '{"name": "cut off'},
        {"id": "x" * 90, "name": "create_agent", "arguments": "[1e999]"},
        {
            "id": "n",
            "name": "create_agent",
            "arguments": '{"name":"a","description":"","message":""}',
        },
    ]
    model.script("interaction", use(*odd, text="Hm", thinking="So"), use(odd[0]), say(""))
    assert (await api.ask("Go \u2028 ünïcode 🧬"))["status"] == "done"

    listed, unknown, broken, not_object, made, _ = await api.said("tool")
    assert listed == '{"agents": []}'
    assert unknown.startswith("Unknown tool: no_such_tool")
    assert broken.startswith("Invalid arguments for create_agent")
    assert not_object.startswith("Invalid arguments for create_agent")
    assert made == '{"agent_id": "a"}'
    await api.assert_sound()


@both_providers
async def test_each_request_extends_the_last_so_that_it_can_be_cached(stack, model, provider):
    api = await stack.start(model=f"{provider}:scripted")
    model.script("interaction", use(tool("list_agents"), thinking="Let me look"))
    await api.ask("One")
    api = await stack.restart()
    await api.ask("Two")

    first, second, third = model.requests["interaction"]
    for earlier, later in [(first, second), (second, third)]:
        assert earlier == later | {"messages": later["messages"][: len(earlier["messages"])]}
    if provider == "anthropic":
        assert (
            third["cache_control"] == third["system"][0]["cache_control"] == {"type": "ephemeral"}
        )
        assert "Let me look" in json.dumps(third)


@both_providers
async def test_passing_failures_are_retried_after_the_wait_asked_for(stack, model, provider):
    api = await stack.start(model=f"{provider}:scripted", model_timeout=0.5)
    times = []

    def timed(reply):
        return lambda _: times.append(time.monotonic()) or reply

    model.script(
        "interaction",
        timed(say("Slow down", status=429, retry_after=0.4)),
        timed(say("Overloaded", status=529)),
        say("Half of an answer that breaks off", broken=True),
        say("Silence", gate=Gate()),
        say("Whole"),
    )
    assert (await api.ask("Go"))["message"] == "Whole"
    assert times[1] - times[0] >= 0.39
    assert await api.said("assistant") == ["Whole"]


@pytest.mark.parametrize(("status", "tries"), [(401, 1), (500, 5)])
async def test_a_lasting_failure_fails_the_turn_and_hides_the_key(stack, model, status, tries):
    api = await stack.start(model_key="sk-very-secret")
    model.script("interaction", *[say("Bad key sk-very-secret", status=status)] * tries)
    turn = await api.ask("Go", expect=502)

    assert (turn["status"], turn["error"]["code"]) == ("failed", "model_failed")
    assert f"HTTP {status}: Bad key [key]" in turn["message"]
    assert len(model.requests["interaction"]) == tries
    await api.assert_sound()


@both_providers
async def test_a_reply_cut_at_the_output_limit_runs_no_tool(stack, model, provider):
    api = await stack.start(model=f"{provider}:scripted")
    create = tool("create_agent", name="dmd", description="")
    model.script("interaction", use(create, out_of_room=True), say("Half", out_of_room=True))

    assert "cut off" in (await api.ask("Go"))["message"]
    assert await api.agents() == {}


async def test_agents_that_call_tools_for_ever_stop_and_keep_their_work(api, model):
    await api.create("a", "b")
    model.script("interaction", use(delegate("a"), delegate("b")))
    for name in "ab":
        model.otherwise[name] = lambda _: use(tool("write_file", path="a.md", content="Part"))
    await api.ask("Go")

    for name, result in zip("ab", sorted(await api.said("tool")), strict=True):
        assert f"{name} stopped at this turn's limit of 25 model calls" in result
        assert (await api.get(f"/agents/{name}/files"))["files"][0]["version"] == 25
        del model.otherwise[name]
    await api.assert_sound()


async def test_delegates_share_one_token_budget_that_a_restart_does_not_reset(stack, model):
    api = await stack.start(turn_tokens=1000)
    await api.create("a", "b")
    model.script(
        "interaction", use(delegate("a"), delegate("b"), tokens=100), say("End", tokens=100)
    )
    for name in "ab":
        model.otherwise[name] = lambda _: use(tool("list_files"), tokens=100)
    model.script("a", *[model.otherwise["a"]] * 2, say("Never sent", gate=(gate := Gate())))
    turn = await api.begin("Go")
    await gate.reached.wait()
    api = await stack.restart()

    assert (await api.finish(turn))["tokens"] == 800
    assert all("limit of 300 tokens" in result for result in await api.said("tool"))


@both_providers
async def test_compaction_changes_what_the_model_sees_and_deletes_nothing(stack, model, provider):
    api = await stack.start(model=f"{provider}:scripted", context_tokens=1000)
    await api.create("dmd")
    model.otherwise["interaction"] = say("Noted", thinking="Hm")
    model.script("summary", say("The gist", gate=(gate := Gate())))
    for number in range(3):
        await api.ask(f"Old {number} " + "x" * 1200)
    turn = await api.begin("Newest " + "x" * 600)
    await gate.reached.wait()
    model.script("dmd", use(tool("message_to_interaction_agent", message="News")))
    async with api.events() as events:
        await api.ask("Go", "dmd")
        await events.until("relay")
    gate.open()
    await api.finish(turn)
    await api.ask("Next")
    warm = model.requests["interaction"][-1]["messages"]
    api = await stack.restart()
    await api.ask("Again")

    assert model.requests["interaction"][-1]["messages"][: len(warm)] == warm
    seen = model.last_seen("interaction")
    assert all(text in seen for text in ("The gist", "Newest", "Agent dmd reports: News"))
    assert "Old 0" not in seen
    assert (await api.said("user"))[0].startswith("Old 0")
    [request] = model.requests["summary"]
    assert len(json.dumps(request["messages"])) < 4 * 1000


async def test_a_failed_summary_loses_nothing_and_is_not_tried_in_a_loop(stack, model):
    api = await stack.start(context_tokens=1000)
    model.otherwise["summary"] = say("Down", status=500)
    await api.ask("Old " + "x" * 3000)
    model.script("interaction", *(use(tool("list_agents")) for _ in range(3)), say("Done"))

    assert (await api.ask("New"))["message"] == "Done"
    assert len(model.requests["summary"]) == 2
    assert "Old" in model.last_seen("interaction")


async def test_one_huge_result_is_cut_for_the_model_and_kept_whole(stack, model):
    api = await stack.start(context_tokens=1000)
    await api.create("dmd")
    model.script("interaction", use(delegate("dmd")), say("Done"))
    model.script("dmd", say("y" * 2_000_000))
    await api.ask("Go")

    assert len(model.last_seen("interaction")) < 4 * 1000
    assert await api.said("tool") == ["y" * 2_000_000]


async def test_a_window_smaller_than_the_setting_leads_to_one_compaction(api, model):
    await api.ask("Old " + "x" * 8000)
    model.script("summary", say("The gist"))
    model.script("interaction", say("maximum context length exceeded", status=400), say("Fits"))

    assert (await api.ask("New"))["message"] == "Fits"
    assert await eventually(lambda: api.said("system")) == ["The gist"]

"""Keys: their list, their sessions, their rate limit, and listening without them."""

import asyncio
import os
import sys

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, MCPError, StdioServerParameters

from rounds_gateway.chat.sessions import Sessions
from rounds_shared.keys import read_keys
from rounds_shared.settings import SetupError, load_settings
from tests.support.keys import ADMIN, BOTH, LAB, WARD, WARD_TOO
from tests.support.stack import GATEWAY


@given(
    st.dictionaries(
        st.text("aZ0=*/+_-", min_size=1),
        st.frozensets(st.sampled_from(["*", "ward", "Lab.2"]), min_size=1),
        min_size=1,
    ),
    st.sampled_from([",", " , ", "\n", ",\r\n"]),
)
def test_a_list_of_keys_reads_back(keys, separator):
    entries = [f"{key}={workspace}{separator}" for key in keys for workspace in keys[key]]
    assert read_keys("".join(entries)) == keys


@pytest.mark.parametrize("listed", ["s3cret", "s3cret=", "=ward", "s3cret=a b", "s3 cret=a", " , "])
def test_a_bad_list_stops_the_start_and_is_not_repeated(monkeypatch, listed):
    monkeypatch.setenv("ROUNDS_API_KEYS", listed)
    with pytest.raises(SetupError, match=r"ROUNDS_API_KEYS: (entry 1|holds no key)") as raised:
        load_settings()
    assert "cret" not in str(raised.value)


async def test_beyond_loopback_it_needs_keys_or_leave(stack):
    with pytest.raises(SetupError, match="ROUNDS_API_KEYS, or ROUNDS_ALLOW_KEYLESS"):
        await stack.add(GATEWAY, host="0.0.0.0")
    for setting in ({"allow_keyless": True}, {"api_keys": f"{WARD}=ward"}):
        api = await stack.add(GATEWAY, host="0.0.0.0", **setting)
        async with api.session.get(f"{api.url}/health") as reply:
            assert reply.status == 200


async def test_a_keys_limit_holds_across_replicas_and_spares_other_keys(stack, holder, redis):
    urls = [(await stack.add(GATEWAY, rate_limit=10)).url for _ in range(2)]

    async def listing(key, url):
        api = holder(key, url=url)
        async with api.session.get(f"{api.base}/agents") as reply:
            return reply.status, int(reply.headers.get("Retry-After", 0))

    replies = await asyncio.gather(*(listing(WARD, url) for url in urls * 8))
    assert sorted(status for status, _ in replies) == [200] * 10 + [429] * 6
    assert all(0 < wait <= 60 for status, wait in replies if status == 429)
    assert await listing(WARD_TOO, urls[0]) == (200, 0)
    counters = await redis.keys("gw:rate:*")
    assert WARD not in str(counters)
    for counter in counters:
        assert await redis.pexpire(counter, 0, lt=True)
    assert await listing(WARD, urls[1]) == (200, 0)


async def test_sessions_belong_to_the_keys_of_the_same_workspaces(gateway, holder, redis):
    async with openai.AsyncOpenAI(base_url=f"{gateway.url}/v1", api_key=WARD) as client:

        async def talk(key, session, model):
            await client.copy(api_key=key).chat.completions.create(
                model=model,
                messages=[{"role": "user", "content": "Hello"}],
                extra_body={"session_id": session},
            )

        async def sessions(key):
            listed = await client.copy(api_key=key).get("/sessions", cast_to=object)
            return {session["id"]: session["message_count"] for session in listed["data"]}

        await talk(WARD, "s", "scripted")
        await talk(WARD_TOO, "s", "scripted")
        await talk(LAB, "s", "scripted")
        await talk(ADMIN, "of ward", "rounds/ward")
        await talk(ADMIN, "of nobody", "scripted")
        assert [await sessions(key) for key in (WARD, LAB, BOTH)] == [{"s": 4}, {"s": 2}, {}]
        listed = [model.id async for model in client.copy(api_key=BOTH).models.list()]
        assert listed == ["rounds/lab", "rounds/ward", "scripted"]
        with pytest.raises(openai.PermissionDeniedError, match="but for: ward"):
            await talk(WARD, "s", "rounds")

        await holder(WARD).request("DELETE", "", 204)
        left = [await sessions(key) for key in (WARD, LAB, ADMIN)]
        assert left == [{}, {"s": 2}, {"of nobody": 2}]
        assert await redis.keys("*ward*") == []


async def test_a_deletion_takes_just_the_sessions_that_hold_the_workspaces_words(redis):
    sessions = Sessions(redis, "gw", 60)

    async def talk(session, workspace):
        opened = await sessions.open(session, "", repeated=False, adding=0)
        await sessions.append(opened, [{"role": "user", "content": "Hi"}], workspace)

    await talk("reused", "ward")
    await sessions.delete("reused")
    await talk("reused", "lab")
    await talk("moved on", "ward")
    # As if its lifetime had passed since then, while it was kept alive in another workspace.
    await redis.zrem("gw:sessions-in:ward", "gw moved on")
    await talk("moved on", "lab")

    await sessions.forget("ward")
    assert [session.id for session in (await sessions.listing(0, 10)).data] == ["reused"]


async def test_the_mcp_bridge_carries_the_key_and_passes_on_a_refusal(gateway):
    def bridge(key):
        arguments = ["-m", "rounds", "mcp", "-w", "ward", "--url", gateway.url]
        environment = os.environ | {"ROUNDS_KEY": key}
        return Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=environment)
        )

    async with bridge(WARD) as client:
        assert (await client.call_tool("list_agents", {})).structured_content == {"agents": []}
    async with bridge(LAB) as client:
        with pytest.raises(MCPError, match="This key is not for workspace 'ward'"):
            await client.list_tools()

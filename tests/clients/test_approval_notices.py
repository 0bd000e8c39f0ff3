"""A caller who has no event stream still learns that a write waits for approval."""

import asyncio

import pytest
from mcp import Client

from tests.support.ao import PROCESS, tags
from tests.support.chat import complete, user
from tests.support.model import Gate, delegate, say, tool, use


@pytest.mark.parametrize("caller", ["openai", "openai-stream", "mcp"])
async def test_a_delegates_write_is_shown_with_the_answer(stack, model, network, sdk, caller):
    api = await stack.start(ao_tools=True)
    await api.create("dmd")
    gate, write = Gate(), tool("sendAOMessage", processId=PROCESS, tags=tags(Action="Stamp"))
    model.script("interaction", use(delegate("dmd")), say("It waits for you."))
    model.script("dmd", use(write), say("I have asked.", gate=gate))

    async def ask():
        if caller == "mcp":
            async with Client(f"{api.url}/mcp") as client:
                answer = (await client.call_tool("ask", {"message": "Go"})).structured_content
            return "\n".join([*answer["messages"], answer["message"]])
        stream = caller == "openai-stream"
        reply = await complete(sdk(api), stream, model="rounds", messages=[user("Go")])
        return reply.choices[0].message.content

    async with api.events() as events, asyncio.TaskGroup() as group:
        asked = group.create_task(ask())
        await events.until("approval")
        gate.open()
    (approval,) = (await api.get("/approvals"))["approvals"]
    assert asked.result().count(f"rounds ao approve {approval['id']}") == 1
    assert PROCESS in asked.result()
    assert asked.result().endswith("It waits for you.")
    assert network.requests == []

"""MCP, with the official client, over HTTP and over standard input and output."""

import os
import sys

import pytest
from mcp import Client, MCPError, StdioServerParameters

from tests.support.model import Gate, delegate, say, tool, use

READ_ONLY = {"list_agents", "list_files", "read_file", "search_sources", "check_citations"}
WRITING = {"ask", "create_agent", "message_to_research_agent"}


def over(transport, api, workspace):
    if transport == "http":
        return f"{api.url}/mcp?workspace={workspace}"
    arguments = ["-m", "rounds", "mcp", "--workspace", workspace]
    environment = os.environ | {"ROUNDS_URL": api.url}
    return StdioServerParameters(command=sys.executable, args=arguments, env=environment)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
async def test_a_host_researches_a_topic_and_reads_the_report(api, model, pubmed, transport, mode):
    async with Client(over(transport, api, "ward"), mode=mode) as client:

        async def call(name, /, **arguments):
            result = await client.call_tool(name, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        tools = {found.name: found for found in (await client.list_tools()).tools}
        for name in READ_ONLY | WRITING:
            assert tools[name].title
            assert tools[name].output_schema["type"] == "object"
            assert tools[name].annotations.read_only_hint == (name in READ_ONLY)
            assert tools[name].annotations.destructive_hint is False
        assert await call("create_agent", name="DMD", description="About") == {"agent_id": "dmd"}
        assert "Agent already exists: dmd" in await call("create_agent", name="dmd", description="")
        assert [agent["id"] for agent in (await call("list_agents"))["agents"]] == ["dmd"]
        assert await api.agents() == {}

        gate = Gate()
        model.script("interaction", use(delegate("dmd")))
        write = tool("write_file", path="reports/a b.md", content="Report")
        model.script(
            "dmd", use(tool("send_message", message="Early"), write), say("End", gate=gate)
        )

        async def on_progress(progress, total, message):
            if message == "Early":
                gate.open()

        answer = await client.call_tool("ask", {"message": "Go"}, progress_callback=on_progress)
        assert answer.structured_content["message"] == "End"
        assert answer.structured_content["messages"] == ["Early"]

        [resource] = (await client.list_resources()).resources
        assert (await client.read_resource(resource.uri)).contents[0].text == "Report"
        assert len((await client.list_resource_templates()).resource_templates) == 1
        with pytest.raises(MCPError, match="File not found"):
            await client.read_resource("rounds://agents/dmd/files/none.md")
        [file] = (await call("list_files", agent_id="dmd"))["files"]
        assert (await call("read_file", agent_id="dmd", path=file["path"]))["content"] == "Report"
        assert "Invalid path" in await call("read_file", agent_id="dmd", path="../x")

        ask = "message_to_research_agent"
        assert (await call(ask, agent_id="DMD", message="Hello"))["message"] == "Hello"
        assert "Agent not found" in await call(ask, agent_id="nobody", message="Hello")
        assert "blank" in await call("ask", message=" ")
        model.script("interaction", say("Wrong key", status=401))
        assert "Wrong key" in await call("ask", message="Go")
        pubmed.add(1, "A paper")
        assert (await call("search_sources", query="x"))["records"][0]["id"] == "PMID:1"
        [claim] = (await call("check_citations", text="It works [PMID:2]."))["claims"]
        assert claim["verdict"] == "unknown_source"
        assert "processId" in await call("sendAOMessage", processId="short", tags=[])


@pytest.mark.parametrize("path", ["/mcp", "/v1/chat/completions", "/agents/interaction/a/library"])
async def test_another_sites_page_is_refused(stack, path):
    api = await stack.start(hostnames="rounds.example.org")
    for headers, status in [
        ({"Origin": "https://other.example.org"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "other.example.org", "Origin": "http://other.example.org"}, 421),
        ({"Origin": api.url}, None),
        ({"Host": "rounds.example.org"}, None),
        ({"Host": "tool-gateway:8787"}, None),
    ]:
        async with api.session.post(api.url + path, json={}, headers=headers) as reply:
            assert reply.status == status if status else reply.status not in (403, 421)

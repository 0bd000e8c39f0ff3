"""A model that answers at once, so that only the framework's cost is left.

On OpenAI's wire the coordinator delegates, the research agent writes a file, and each then
answers. Prints its URL. An argument makes it take that many seconds for each call instead.
"""

import asyncio
import json
import socket
import sys
import uuid
from typing import Any

import uvloop
from aiohttp import web
from pydantic_core import from_json
from workload import AGENT, TEXT

Json = dict[str, Any]
USAGE = {"prompt_tokens": 100, "completion_tokens": 100, "total_tokens": 200}
DELAY = float(sys.argv[1]) if sys.argv[1:] else 0
longest = {"messages": 0}


def reply_to(body: Json) -> Json:
    last, tools = body["messages"][-1], [tool["function"]["name"] for tool in body.get("tools", [])]
    if last["role"] != "user" or not tools:
        return {"role": "assistant", "content": TEXT}
    if "write_file" in tools:
        name, arguments = "write_file", {"path": "reports/findings.md", "content": TEXT}
    else:
        name, arguments = (
            "message_to_research_agent",
            {"agent_id": AGENT, "message": last["content"]},
        )
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


async def complete(request: web.Request) -> web.Response:
    body = from_json(await request.read())
    if DELAY:
        await asyncio.sleep(DELAY)
    longest["messages"] = max(longest["messages"], len(body["messages"]))
    reply = reply_to(body)
    choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in reply else "stop"}
    head = {"id": "instant", "created": 0, "model": "instant", "usage": USAGE}
    if not body.get("stream"):
        return web.json_response(head | {"choices": [choice | {"message": reply}]})
    chunk = json.dumps(head | {"choices": [choice | {"delta": reply}]})
    return web.Response(text=f"data: {chunk}\n\ndata: [DONE]\n\n", content_type="text/event-stream")


async def claude(request: web.Request) -> web.Response:
    """Always the same text."""
    await request.read()
    message = {"id": "instant", "type": "message", "role": "assistant", "model": "instant"}
    usage = {"input_tokens": 100, "output_tokens": 100}
    content = [{"type": "text", "text": TEXT}]
    return web.json_response(
        message | {"content": content, "stop_reason": "end_turn", "usage": usage}
    )


async def take_longest(_: web.Request) -> web.Response:
    """The most messages in one request since the last time this was asked."""
    count, longest["messages"] = longest["messages"], 0
    return web.json_response(count)


if __name__ == "__main__":
    app = web.Application(client_max_size=64 * 2**20)
    app.add_routes([web.post("/chat/completions", complete), web.get("/longest", take_longest)])
    app.add_routes([web.post("/v1/messages", claude)])
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(
        app, sock=listener, backlog=4096, print=None, access_log=None, loop=uvloop.new_event_loop()
    )

"""From `send_message` to its listeners, with one open stream and with 1,000."""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict

import aiohttp
import psutil
import sides
from aiohttp import web

from rounds.stack import servers

MESSAGES = 30
IDLE_SECONDS = 10


async def model(request: web.Request) -> web.Response:
    """Sends the user the present time, and then answers."""
    delta = {"content": "Done"}
    if (await request.json())["messages"][-1]["role"] == "user":
        arguments = json.dumps({"message": str(time.time())})
        delta = {
            "tool_calls": [
                {"id": "a", "function": {"name": "send_message", "arguments": arguments}}
            ]
        }
    chunk = {"choices": [{"delta": delta, "finish_reason": "stop"}]}
    return web.Response(text=f"data: {json.dumps(chunk)}\n\n")


async def measure(
    session: aiohttp.ClientSession, url: str, stack: psutil.Process, streams: int
) -> None:
    base, delays = f"{url}/agents/interaction/w{streams}", defaultdict(list)

    def cpu() -> float:
        return sum(sum(p.cpu_times()[:2]) for p in [stack, *stack.children()])

    async def listen(response: aiohttp.ClientResponse) -> None:
        async for line in response.content:
            if line.startswith(b'data: {"kind":"message"'):
                sent = json.loads(line[5:])["text"]
                delays[sent].append(time.time() - float(sent))

    before = stack.memory_info().rss
    responses = [await session.get(f"{base}/events") for _ in range(streams)]
    listeners = [asyncio.create_task(listen(response)) for response in responses]
    megabytes, began = (stack.memory_info().rss - before) / 2**20, cpu()
    await asyncio.sleep(IDLE_SECONDS)
    idle = (cpu() - began) / IDLE_SECONDS
    for number in range(1, MESSAGES + 1):
        async with session.post(f"{base}/message", json={"message": "Go"}) as reply:
            reply.raise_for_status()
        while sum(map(len, delays.values())) < number * streams:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.5)
    last = 1000 * statistics.median(map(max, delays.values()))
    print(f"| {streams:,} | {last:.0f} | {megabytes:.0f} | {idle:.1%} |", flush=True)
    for listener, response in zip(listeners, responses, strict=True):
        listener.cancel()
        response.close()


async def main(folder: str) -> None:
    app, port = web.Application(), servers.free_port()
    app.router.add_post("/chat/completions", model)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    settings = {
        "data": folder,
        "port": 0,
        "model": "openai:any",
        "model_url": f"http://127.0.0.1:{port}",
    }
    with sides.started(sys.executable, "-m", "rounds", "up", **settings) as stack:
        url = stack.stdout.readline().split()[4].rstrip(",")
        print("| Streams | To the last listener, ms | Added MB | Idle CPU |\n|---|---|---|---|")
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            for streams in (1, 1000):
                await measure(session, url, psutil.Process(stack.pid), streams)
    await runner.cleanup()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data:
        asyncio.run(main(data))

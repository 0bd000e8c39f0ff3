"""What /v1 costs on the Claude wire, beside the LiteLLM proxy. See docs/performance.md."""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import aiohttp
import psutil
import sides
from workload import QUESTION, TEXT

from rounds.stack import programs, servers

KEY = "sk-benchmark"


@dataclass(frozen=True)
class Gateway:
    url: str
    pids: list[int]

    def cpu_seconds(self) -> float:
        processes = [psutil.Process(pid) for pid in self.pids]
        every = processes + [child for p in processes for child in p.children(recursive=True)]
        return sum(sum(process.cpu_times()[:2]) for process in every)

    async def post(self, session: aiohttp.ClientSession, body: bytes) -> float:
        """Gives the seconds that it took."""
        headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
        began = time.perf_counter()
        async with session.post(self.url, data=BytesIO(body), headers=headers) as response:
            reply = await response.json()
        assert reply["choices"][0]["message"]["content"] == TEXT, reply
        return time.perf_counter() - began


def request(tool_messages: int) -> bytes:
    """A question, then that many calls, each followed by its result."""
    messages = [{"role": "user", "content": QUESTION}]
    function = {"name": "search", "arguments": json.dumps({"query": QUESTION})}
    for number in range(tool_messages):
        call = {"id": f"call_{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": TEXT})
    tool = {"type": "function", "function": {"name": "search", "parameters": {"type": "object"}}}
    return json.dumps({"model": "instant", "messages": messages, "tools": [tool]}).encode()


@contextmanager
def rounds(model_url: str, folder: Path) -> Iterator[Gateway]:
    with ExitStack() as stack:
        nats, redis = (sides.server(stack, n, folder) for n in (programs.NATS, programs.REDIS))
        settings = {"nats_url": nats.url, "redis_url": redis.url, "data": folder, "port": 0}
        settings |= {"model": "anthropic:instant", "model_url": model_url}
        command = (sys.executable, "-m", "rounds", "serve", "tool-gateway")
        gateway = stack.enter_context(sides.started(*command, **settings))
        url = gateway.stdout.readline().split()[-1]
        yield Gateway(
            f"{url}/v1/chat/completions", [gateway.pid, nats.process.pid, redis.process.pid]
        )


@contextmanager
def litellm(python: str, model_url: str, folder: Path) -> Iterator[Gateway]:
    model = {"model": "anthropic/claude-instant", "api_base": model_url, "api_key": "none"}
    config = {
        "model_list": [{"model_name": "instant", "litellm_params": model}],
        "litellm_settings": {"telemetry": False},
        "general_settings": {"master_key": KEY},
    }
    (folder / "litellm.yaml").write_text(json.dumps(config))
    port = servers.free_port()
    options = f"--host 127.0.0.1 --port {port} --telemetry False --config".split()
    # Otherwise it fetches these from the internet.
    tables = "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"
    local = [f"LITELLM_LOCAL_{table}" for table in tables.split()]
    environment = {"PATH": os.environ["PATH"], "LITELLM_LOG": "ERROR"} | dict.fromkeys(
        local, "True"
    )
    command = [Path(python).with_name("litellm"), *options, folder / "litellm.yaml"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as proxy:
        try:
            while not servers.accepts("127.0.0.1", port):
                assert proxy.poll() is None, "LiteLLM did not start"
                time.sleep(0.2)
            yield Gateway(f"http://127.0.0.1:{port}/v1/chat/completions", [proxy.pid])
        finally:
            proxy.terminate()


async def latency(session: aiohttp.ClientSession, ours: Gateway) -> None:
    print("| Tool messages | Median, ms | For each after the first, ms |\n|---|---|---|")
    for count, requests in [(1, 300), (100, 100), (1000, 30), (10_000, 10)]:
        body = request(count)
        ms = 1000 * statistics.median([await ours.post(session, body) for _ in range(requests)])
        if count == 1:
            first = ms
        each = f"{(ms - first) / (count - 1):.3f}" if count > 1 else ""
        print(f"| {count:,} | {ms:.1f} | {each} |", flush=True)


async def memory(session: aiohttp.ClientSession, ours: Gateway) -> None:
    body, sizes = request(5), []

    async def client(numbers: Iterator[int]) -> None:
        for _ in numbers:
            await ours.post(session, body)

    for _ in range(5):
        numbers = iter(range(2000))
        await asyncio.gather(*(client(numbers) for _ in range(32)))
        sizes.append(f"{psutil.Process(ours.pids[0]).memory_info().rss / 2**20:.1f}")
    print(f"\nResident MB after each 2,000 requests, 32 at once: {', '.join(sizes)}\n")


def compared(ours: list[float], theirs: list[float]) -> str:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    a, b, ratio = map(statistics.median, (ours, theirs, ratios))
    return f"{a:.1f} | {b:.1f} | {ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


async def cpu(session: aiohttp.ClientSession, ours: Gateway, theirs: Gateway) -> None:
    async def ms_each(gateway: Gateway, body: bytes, requests: int) -> float:
        await gateway.post(session, body)
        before = gateway.cpu_seconds()
        for _ in range(requests):
            await gateway.post(session, body)
        return 1000 * (gateway.cpu_seconds() - before) / requests

    print("| Messages | Rounds, ms | LiteLLM, ms | Ratio (range) |\n|---|---|---|---|")
    for count, requests in [(5, 150), (500, 40)]:
        body = request(count)
        runs = [[await ms_each(side, body, requests) for side in (ours, theirs)] for _ in range(3)]
        print(f"| {2 * count + 1:,} | {compared(*zip(*runs, strict=True))} |", flush=True)


async def main(peer_python: str) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = stack.enter_context(sides.started(sys.executable, sides.HERE / "instant_model.py"))
        url = model.stdout.readline().strip()
        ours = stack.enter_context(rounds(url, folder))
        async with aiohttp.ClientSession() as session:
            await memory(session, ours)
            await latency(session, ours)
            print()
            await cpu(session, ours, stack.enter_context(litellm(peer_python, url, folder)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="has benchmarks/chat-peer.txt")
    asyncio.run(main(parser.parse_args().peer_python))

"""The command's client, behind proxies, at wrong addresses, and in someone's program."""

import asyncio
import threading
from contextlib import aclosing

import pytest
from aiohttp import web

from rounds.client import Client
from rounds.conversing import converse
from rounds_contracts.errors import RoundsError
from rounds_shared.settings import SetupError, load_settings
from tests.support.keys import KEYS, LAB
from tests.support.loopback import serving
from tests.support.model import Gate, say


@pytest.mark.parametrize(
    ("status", "body"),
    [(200, "<html>"), (200, "[1]"), (404, '{"error": "No"}'), (404, '{"status": 404}')],
)
async def test_what_is_not_rounds_is_named_at_once(status, body, tmp_path):
    async def stranger(_):
        return web.Response(status=status, text=body, content_type="application/json")

    (file := tmp_path / "a.txt").write_text("A paper")
    async with serving(stranger) as url, aclosing(Client(url, "default")) as client:
        for call in (client.send("t", "Hi", None), client.agent_ids(), client.add(file, print)):
            with pytest.raises(RoundsError, match=f"Something else is, with HTTP {status}"):
                await call


@pytest.mark.parametrize("url", ["http://[::1", "http://127.0.0.1:99999", "127.0.0.1:8787"])
def test_a_malformed_url_is_refused(monkeypatch, url):
    monkeypatch.setenv("ROUNDS_URL", url)
    with pytest.raises(SetupError, match="ROUNDS_URL: must start with http"):
        load_settings()


async def test_a_program_converses_through_a_proxy_and_waits_for_many_turns(stack, model):
    api, threads = await stack.start(), set()

    async def proxy(request):
        if request.headers.get("Authorization") != "Basic bWU6cEBzcw==":
            return web.Response(status=401)
        return web.Response(status=308, headers={"Location": api.url + request.path_qs})

    def note_thread(_):
        threads.add(threading.current_thread())

    async with (
        serving(proxy) as url,
        aclosing(Client(url.replace("//", "//me:p%40ss@"), "default")) as client,
    ):
        assert await converse(client, "Hi", None, note_thread, note_thread)
        assert threads == {threading.current_thread()}
        assert client.file_url("dmd", "a.md").startswith(url)

        model.script("interaction", say("Late", gate=(gate := Gate())))
        await client.send("slow?", "Hi", None)
        # More than any pool of threads holds.
        waits = asyncio.gather(*(client.finished("interaction", "slow?") for _ in range(33)))
        await asyncio.sleep(0)
        assert (await client.send("next", "Hi", None)).id == "next"
        gate.open()
        assert {turn.message for turn in await waits} == {"Late"}


async def test_a_chat_with_another_workspaces_key_ends(stack, rounds):
    api = await stack.start(api_keys=KEYS)
    refused = await rounds("chat", "--url", api.url, "--key", LAB, code=1)
    assert "but for: lab" in refused.err

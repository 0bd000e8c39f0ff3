"""The journey on Compose, in a project of its own. It builds the image, and reaches no source."""

import asyncio
import json
import os
import secrets
import shlex
import shutil
import subprocess

import aiohttp
import pytest

from deploy.checks.manifests import DEPLOY, needs
from deploy.checks.moving_in import AGENT, WORKSPACE, move_in, rounds
from rounds.stack.run import PACKAGES
from rounds.stack.servers import free_port
from tests.support.api import Api, eventually

pytestmark = needs("docker")

COMPOSE = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
PORT = free_port()
KEY = secrets.token_hex(24)
REPORT = f"/agents/{AGENT}/files/reports/findings.md"
SCRAPE = "from urllib.request import *; print(urlopen('http://127.0.0.1:9090/metrics').read())"


async def compose(line, **settings):
    """Gives what it printed. The developer's own .env is not read."""
    settings |= {"ROUNDS_PORT": str(PORT), "ROUNDS_SOURCES": "library"}
    settings |= {f"ROUNDS_AO_{name}": "http://127.0.0.1:9" for name in ("URL", "GATEWAY_URL")}
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "OTEL_"))}
    done = await asyncio.to_thread(
        subprocess.run,
        [*COMPOSE, "--project-name=rounds-check", "--env-file=/dev/null", *shlex.split(line)],
        cwd=DEPLOY.parent,
        env=inherited | settings,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
async def api():
    # Connections are not reused, since the gateway is replaced between requests.
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)) as session:
        try:
            await compose("up --build --wait")
            yield Api(session, f"http://127.0.0.1:{PORT}")
        finally:
            print(await compose("logs --tail=20"))
            await compose("down --volumes")


async def test_journey(api, tmp_path):
    for service in PACKAGES:
        assert await compose(f"exec -T {service} id -u") == "10001\n"
    await research(api)
    await relay_while_the_interaction_agent_is_away(api)
    await three_research_replicas(api)
    await down_and_up(api)
    await health_follows_redis(api)
    await keys(api)
    await a_workspace_moves_in(api, tmp_path)


async def research(api):
    for note in (DEPLOY.parent / "examples").glob("*.md"):
        assert (await api.upload(note.read_bytes(), note.name))["added"] == 1
    turn = await api.ask("Research Duchenne muscular dystrophy treatments")
    assert turn["sources"][0]["id"] in await api.get(REPORT)
    assert (await api.ask("What about side effects?"))["sources"]
    assert "Sources:" in await rounds("ask", "--url", api.url, "Research CAR-T therapy")
    assert len(await api.agents()) == 2


async def relay_while_the_interaction_agent_is_away(api):
    await compose("stop interaction-agent")
    assert (await state("interaction-agent"))["ExitCode"] == 0
    turn = await api.post(f"/agents/{AGENT}/trigger", 202, message="Check for news")
    assert (await api.finish(turn["id"], AGENT))["status"] == "done"
    await compose("up --wait")
    assert len(await eventually(api.relays)) == 1


async def three_research_replicas(api):
    await compose("up --wait --scale research-agent=3")
    assert len((await compose("ps --quiet research-agent")).split()) == 3

    async def study(workspace):
        await workspace.upload("# Gout\n\nColchicine treatment relieved gout.", "gout.md")
        assert (await workspace.ask("Research gout treatment"))["sources"]

    await asyncio.gather(*(study(api.workspace(f"team{number}")) for number in range(30)))
    for index in (1, 2, 3):
        metrics = await compose(f'exec -T --index={index} research-agent python -c "{SCRAPE}"')
        assert "rounds_turns_total{" in metrics


async def down_and_up(api):
    async def everything():
        paths = ["/agents", "/library", "/ao/wallet", REPORT, f"{REPORT}?version=1"]
        async with api.events(after=0) as events:
            first_events = await events.until("turn")
        histories = [await api.history(agent) for agent in (None, AGENT)]
        return [await api.get(path) for path in paths], histories, first_events

    async def has_wallet():
        return (await api.get("/ao/wallet"))["address"]

    await eventually(has_wallet, 120)
    before = await everything()
    await compose("down")
    await compose("up --wait")
    assert await everything() == before
    assert await compose("exec -T research-agent ls /data/ao") == ""
    assert (await api.ask("What about the heart in Duchenne muscular dystrophy?"))["sources"]


async def health_follows_redis(api):
    async def is_now(health):
        return {(await state(service))["Health"] for service in PACKAGES} == {health}

    await compose("kill redis")
    await eventually(lambda: is_now("unhealthy"), 90)
    await compose("start redis")
    await eventually(lambda: is_now("healthy"))
    assert len(await api.agents()) == 2


async def keys(api):
    await compose("up --wait", ROUNDS_API_KEYS=f"{KEY}=default,{KEY}={WORKSPACE}")
    await api.get("/agents", 401)
    api.session.headers["Authorization"] = f"Bearer {KEY}"
    await api.get("/agents")
    await api.workspace("team0").get("/agents", 403)


async def a_workspace_moves_in(api, folder):
    moved = await move_in(api, KEY, folder)
    assert (await moved.ask("What about the heart in Duchenne muscular dystrophy?"))["sources"]
    assert list(await moved.agents()) == [AGENT]


async def state(service):
    return json.loads(await compose(f"ps --all --format=json {service}"))

"""The manifests' own commands and configuration, run as processes, with files on S3."""

import asyncio
import itertools
import secrets
import signal
import time
from contextlib import ExitStack, aclosing

import aiohttp
import nats
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from redis.asyncio import Redis
from redis.exceptions import AuthenticationError

from deploy.checks.manifests import build, needs
from deploy.checks.moving_in import AGENT, WORKSPACE, move_in, rounds
from deploy.checks.pods import Pods
from rounds.stack import programs, servers
from rounds.stack.run import PACKAGES
from rounds_ao.keys import jwk
from tests.support import credentials
from tests.support.api import Api, eventually
from tests.support.model import Gate, delegate, say, tool, use
from tests.support.s3 import FILES_URL, seaweed

pytestmark = needs("kubectl", "weed")

KEY = secrets.token_hex(24)
# Each starts as a number does, which NATS refuses unless it is quoted.
PASSWORDS = {
    name: f"12e{secrets.token_hex(20)}"
    for name in ("nats-password", "nats-route-password", "redis-password")
}
NODES = ["nats-0", "nats-1", "nats-2"]
SERVICES = [f"{service}-a" for service in PACKAGES]


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with seaweed(tmp_path_factory.mktemp("seaweed")) as running:
        yield running


@pytest.fixture
async def session():
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {KEY}"}) as made:
        yield made


@pytest.fixture
def deployed(s3, model, network, session, tmp_path):
    def deployed(overlay, more_secrets):
        wallet = jwk.dump(rsa.generate_private_key(65537, 4096).private_numbers()).decode()
        made = {
            "rounds-files": s3.environment,
            "rounds-access": {"ROUNDS_API_KEYS": f"{KEY}=*"},
            "rounds-wallet": {"wallet.json": wallet},
        }
        settings = {
            "ROUNDS_FILES_URL": FILES_URL,
            "ROUNDS_MODEL": "openai:scripted",
            "ROUNDS_MODEL_URL": model.url,
            "ROUNDS_SOURCES": "library",
            "ROUNDS_RATE_LIMIT": "0",
            **{f"ROUNDS_{name.upper()}": url for name, url in network.settings.items()},
        }
        return aclosing(Pods(build(overlay), made | more_secrets, settings, tmp_path, session))

    return deployed


@pytest.fixture
async def pods(deployed):
    async with deployed("in-cluster", {"rounds-servers": PASSWORDS}) as made:
        await made.start(*NODES, "redis-0")
        yield made


@pytest.fixture
async def api(pods, session):
    await pods.start(*SERVICES)
    return client(session, pods["tool-gateway-a"])


def client(session, gateway):
    return Api(session, f"http://{gateway.address}:8787")


async def monitor(session, node, page):
    async with session.get(f"http://{node.address}:8222/{page}") as response:
        return await response.json()


async def clustered(session, pods):
    routes = [await monitor(session, pods[node], "routez") for node in NODES]
    return all(len({route["remote_id"] for route in one["routes"]}) == 2 for one in routes)


async def writes_a_report(api, model, gate=None):
    """Gives the turn's id."""
    model.script("interaction", use(delegate("scout")))
    model.script("scout", use(tool("write_file", path="a.txt", content="Found"), gate=gate))
    return await api.begin("Research it")


async def test_the_servers_take_only_those_with_a_password(pods, session, tmp_path):
    await eventually(lambda: clustered(session, pods))
    with pytest.raises(nats.errors.Error, match="Authorization"):
        await nats.connect(f"nats://{pods['nats-0'].address}:4222", allow_reconnect=False)

    async with Redis(host=pods["redis-0"].address) as stranger:
        with pytest.raises(AuthenticationError):
            await stranger.ping()

    program = programs.obtain([programs.NATS])[programs.NATS]
    route = f"nats://route:{PASSWORDS['nats-password']}@{pods['nats-0'].address}:6222"
    fourth = servers.nats(program, tmp_path / "fourth")
    listen = f"nats://127.0.0.1:{servers.free_port()}"
    fourth.arguments += ["--cluster_name", "rounds", "--cluster", listen, "--routes", route]
    with ExitStack() as running:
        running.callback(fourth.stop)
        fourth.start()

        async def refused():
            return "Authorization Violation" in (fourth.folder / "server.log").read_text()

        await eventually(refused)
        assert await clustered(session, pods)
    logs = "".join(pods[name].log for name in [*NODES, "redis-0"])
    assert not any(password in logs for password in PASSWORDS.values())


async def test_redis_is_durable_and_stops_short_of_its_limit(pods):
    pod = pods["redis-0"]
    async with Redis(host=pod.address, password=PASSWORDS["redis-password"]) as redis:
        config = await redis.config_get("*")
    wanted = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
    assert config.items() >= wanted.items()
    limit = int(pod.container["resources"]["limits"]["memory"].removesuffix("Gi")) * 2**30
    assert 0 < int(config["maxmemory"]) <= limit / 2


async def test_a_turn_outlives_each_nats_node(api, pods, model, session):
    await api.create("scout")
    for node in NODES:
        await eventually(lambda: clustered(session, pods))
        turn = await writes_a_report(api, model, gate := Gate())
        await gate.reached.wait()
        await pods[node].kill()
        gate.open()
        assert (await api.finish(turn))["status"] == "done"
        await pods.start(node)

    [file] = (await api.get("/agents/scout/files"))["files"]
    assert file["version"] == len(NODES)
    await api.assert_sound()


async def test_a_turn_outlives_a_nats_node_that_falls_silent(api, pods, model, session):
    """As when its machine loses power: nothing closes its connections."""

    async def serving_research(nodes):
        clients = {n: (await monitor(session, pods[n], "connz"))["connections"] for n in nodes}
        return [n for n in nodes if "research-agent" in [one.get("name") for one in clients[n]]]

    async def answer_to(path):
        """NATS 2.9.10 keeps a silent route while it has traffic, so any request may be lost."""
        async with session.get(api.base + path) as response:
            return await response.json() if response.ok else {}

    async def is_done():
        return (await answer_to(f"/turns/{turn}")).get("status") == "done"

    await api.create("scout")
    await eventually(lambda: clustered(session, pods))
    [silent] = await serving_research(NODES)
    turn = await writes_a_report(api, model, gate := Gate())
    await gate.reached.wait()
    pods[silent].process.send_signal(signal.SIGSTOP)
    began = time.monotonic()
    gate.open()
    await eventually(lambda: serving_research(set(NODES) - {silent}))
    print(f"research-agent was on another node after {time.monotonic() - began:.0f} s.")
    await eventually(is_done, 120)
    print(f"The turn was done after {time.monotonic() - began:.0f} s.")
    history = await eventually(lambda: answer_to("/agents/scout/messages"), 120)
    assert [m["role"] for m in history["messages"]] == ["user", "assistant", "tool", "assistant"]


async def test_pods_are_unready_but_alive_without_redis_and_lose_nothing(api, pods, model):
    await api.create("scout")
    turn = await writes_a_report(api, model, gate := Gate())
    await gate.reached.wait()
    await pods["redis-0"].kill()
    gate.open()
    for name in SERVICES:
        assert not await pods.passes(name, "readinessProbe")
        assert await pods.passes(name, "livenessProbe")

    await pods.start("redis-0")
    assert (await api.finish(turn))["status"] == "done"
    assert await api.get("/agents/scout/files/a.txt") == "Found"


async def test_a_rolling_restart_fails_no_request(api, pods, model, session):
    await api.create("scout")
    await api.upload("# Steroids\n\nPrednisone prolonged walking.", "note.md")
    address = (await api.get("/ao/wallet"))["address"]
    model.otherwise["interaction"] = lambda body: (
        say("Done") if body["messages"][-1]["role"] == "tool" else use(delegate("scout"))
    )
    sent, rolled = [], asyncio.Event()

    async def keep_asking():
        for number in itertools.takewhile(lambda _: not rolled.is_set(), itertools.count()):
            sent.append(text := f"Question {number}")
            assert (await api.ask(text, id=str(number)))["status"] == "done"
            assert (await api.get("/library"))["total"] == 1

    async with asyncio.TaskGroup() as group:
        group.create_task(keep_asking())
        for service in PACKAGES:
            await pods.start(f"{service}-b")
            stopping = group.create_task(pods.stop(f"{service}-a"))
            if service == "tool-gateway":
                await asyncio.sleep(2)  # A proxy learns late that a pod is going.
                api = client(session, pods["tool-gateway-b"])
            assert await stopping == 0
        rolled.set()

    assert await api.said("user") == sent
    assert len(await api.said("user", "scout")) == len(sent)
    assert (await api.get("/ao/wallet"))["address"] == address
    logs = "".join(pods[name].log for name in SERVICES)
    assert not any(secret in logs for secret in [KEY, *PASSWORDS.values()])


async def test_a_workspace_moves_in_from_the_embedded_stack(api, pods, s3, model, tmp_path):
    await pods.start("research-agent-b")
    moved = await move_in(api, KEY, tmp_path)
    report = f"{WORKSPACE}/memory/research-agent/{AGENT}/reports/findings.md"
    assert report in s3.paths(WORKSPACE)
    await moved.assert_sound()
    assert "side effects" in model.last_seen(AGENT)

    await rounds("delete", "-w", WORKSPACE, "--yes", "--url", api.url, key=KEY)
    assert s3.paths(WORKSPACE) + s3.paths(".parcels") == []
    assert list(tmp_path.glob("research-agent-*/data/index/*")) == []


@pytest.fixture
def managed_servers(tmp_path):
    """NATS and Redis that speak only TLS. Gives the secrets that lead to them."""
    certificate = key = credentials.certificate(tmp_path / "server.pem")
    found = programs.obtain([programs.NATS, programs.REDIS])
    broker = servers.nats(found[programs.NATS], tmp_path / "nats")
    broker.arguments += ["--tls", f"--tlscert={certificate}", f"--tlskey={key}"]
    redis = servers.redis(found[programs.REDIS], tmp_path / "redis")
    redis.arguments += [
        *["--port", "0", "--tls-port", str(redis.port), "--tls-auth-clients", "no"],
        *["--tls-cert-file", str(certificate), "--tls-key-file", str(key)],
    ]
    authority = "?ssl_ca_certs=/etc/servers/redis-ca.pem"
    urls = {
        "nats-url": broker.url.replace("nats:", "tls:"),
        "redis-url": redis.url.replace("redis:", "rediss:") + authority,
    }
    with ExitStack() as running:
        for server in (broker, redis):
            running.callback(server.stop)
            server.start()
        authorities = dict.fromkeys(["nats-ca.pem", "redis-ca.pem"], certificate.read_text())
        yield {"rounds-servers": urls, "rounds-tls": authorities}


async def test_the_managed_overlay_works_over_tls(deployed, managed_servers, model, session):
    async with deployed("managed", managed_servers) as pods:
        await pods.start(*SERVICES)
        api = client(session, pods["tool-gateway-a"])
        await api.create("scout")
        assert (await api.finish(await writes_a_report(api, model)))["status"] == "done"
        assert await api.get("/agents/scout/files/a.txt") == "Found"

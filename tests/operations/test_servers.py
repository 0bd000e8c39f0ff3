"""NATS and Redis that ask for credentials and TLS, and that go away."""

import asyncio
import signal
from contextlib import ExitStack

import pytest
from redis.exceptions import ResponseError

from rounds.stack import programs
from rounds.stack import servers as embedded
from rounds_shared import broker, probes
from rounds_shared.database import open_redis
from rounds_shared.settings import SetupError
from tests.support.api import eventually
from tests.support.credentials import certificate, nats_operator
from tests.support.stack import GATEWAY, NOTIFIER


@pytest.fixture
def start(tmp_path):
    """Starts a server of the test's own. `configure` takes its usual file and its port."""
    with ExitStack() as stack:

        def started(name, configure=lambda usual, _: usual):
            make = embedded.nats if name == programs.NATS else embedded.redis
            server = make(programs.obtain([name])[name], tmp_path / name)
            file = server.folder / "server.conf"
            file.write_text(configure(file.read_text(), server.port))
            stack.callback(server.stop)
            server.start()
            return server

        yield started


async def test_both_servers_take_credentials_and_mutual_tls(start, stack, tmp_path, monkeypatch):
    own, client, other = (certificate(tmp_path / f"{n}.pem") for n in ("own", "client", "other"))
    tls = f'tls {{ cert_file: "{own}", key_file: "{own}", ca_file: "{client}", verify: true }}'
    trust = nats_operator(creds := tmp_path / "user.creds")
    nats = start(programs.NATS, lambda _, port: f'listen: "127.0.0.1:{port}"\n{tls}\n{trust}')
    files = f"tls-cert-file {own}\ntls-key-file {own}\ntls-ca-cert-file {client}"
    redis = start(programs.REDIS, lambda usual, port: f"{usual}port 0\ntls-port {port}\n{files}\n")
    redis_url = f"{redis.url.replace('redis:', 'rediss:')}?ssl_certfile={client}&ssl_ca_certs={own}"
    api = await stack.start(
        nats_url=f"tls://127.0.0.1:{nats.port}",
        nats_ca=own,
        nats_cert=client,
        nats_creds=creds,
        redis_url=redis_url,
    )
    assert (await api.ask("Hello"))["message"] == "Hello"

    monkeypatch.setattr(broker, "CONNECT_SECONDS", 0.5)
    for wrong, reason in [
        ({"nats_ca": other}, "ROUNDS_NATS_URL.*CERTIFICATE_VERIFY_FAILED"),
        ({"nats_creds": None}, "ROUNDS_NATS_URL.*Authorization"),
        ({"nats_cert": creds}, "ROUNDS_NATS_CERT"),
        ({"redis_url": redis_url.replace(str(own), str(other))}, "ROUNDS_REDIS_URL.*CERTIFICATE"),
        ({"redis_url": redis_url.replace("://:", "://:x")}, "ROUNDS_REDIS_URL.*password"),
    ]:
        with pytest.raises(SetupError, match=reason):
            await stack.add(NOTIFIER, **wrong)


async def test_asking_for_tls_never_falls_back_to_plain_text(stack, tmp_path, monkeypatch):
    monkeypatch.setattr(broker, "CONNECT_SECONDS", 0.5)
    secure = stack.settings["nats_url"].replace("nats:", "tls:")
    for setting in ({"nats_url": secure}, {"nats_ca": certificate(tmp_path / "ca.pem")}):
        with pytest.raises(SetupError, match="ROUNDS_NATS_URL"):
            await stack.add(NOTIFIER, **setting)


async def test_ready_fails_while_a_server_is_away_and_health_does_not(start, stack, monkeypatch):
    monkeypatch.setattr(probes, "PING_SECONDS", 0.5)
    own = {"NATS": start(programs.NATS), "Redis": start(programs.REDIS)}
    api = await stack.start(
        without=[GATEWAY], nats_url=own["NATS"].url, redis_url=own["Redis"].url
    ) or await stack.add(GATEWAY, probe_port=(port := embedded.free_port()))

    async def probe(path, url=f"http://127.0.0.1:{port}"):
        async with api.session.get(url + path) as response:
            return response.status, await response.json()

    async def is_ready():
        return (await probe("/ready"))[0] == (await probe("/ready", api.url))[0] == 200

    for name, server in own.items():
        await eventually(is_ready)
        await asyncio.to_thread(server.stop)
        assert await probe("/ready") == (503, {"status": "not ready", "missing": [name]})
        assert (await probe("/ready", api.url))[0] == 503
        assert (await probe("/health"))[0] == (await probe("/health", api.url))[0] == 200
        await asyncio.to_thread(server.start)
    await eventually(is_ready)
    assert (await api.ask("Hello"))["message"] == "Hello"


async def test_a_connection_that_nats_ends_with_an_error_is_made_again(start, stack):
    nats = start(programs.NATS)
    api = await stack.start(nats_url=nats.url)
    file, log = nats.folder / "server.conf", nats.folder / "server.log"
    usual = file.read_text()

    async def reloads(count):
        return log.read_text().count("Reloaded server configuration") == count

    for count, text in enumerate([usual.replace('token: "', 'token: "revoked'), usual], 1):
        file.write_text(text)
        nats.process.send_signal(signal.SIGHUP)
        await eventually(lambda: reloads(count))  # noqa: B023

    assert (await api.ask("Hello"))["message"] == "Hello"


async def test_commands_that_share_a_trip_each_get_their_own_answer(start):
    server = start(programs.REDIS)
    async with open_redis(server.url, "nf") as redis:
        calls = [redis.set("a", "é"), redis.lpop("a"), redis.get("a"), redis.echo("b")]
        tasks = [asyncio.create_task(call) for call in calls]
        done, wrong, found, echoed = await asyncio.gather(*tasks, return_exceptions=True)
        assert (done, type(wrong), found, echoed) == (True, ResponseError, "é", "b")

        await asyncio.to_thread(server.stop)
        waiting = asyncio.create_task(redis.mget("a", "given up"))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(redis.set("given up", 1), 0.3)
        await asyncio.to_thread(server.start)
        assert await waiting == ["é", None]
        assert not await redis.exists("given up")

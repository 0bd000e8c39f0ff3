import os
import re
from contextlib import aclosing

import aiohttp
import hypothesis
import pytest
from redis.asyncio import Redis

from tests.support.ao import ScriptedAo
from tests.support.loopback import serving
from tests.support.model import ScriptedModel
from tests.support.pubmed import ScriptedPubMed
from tests.support.servers import real_servers
from tests.support.sources import ScriptedSources
from tests.support.stack import Stack

SETTINGS = "ROUNDS_|ANTHROPIC_|OPENAI_|OTEL_|AWS_|SEED_PHRASE"

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def configured(monkeypatch):
    """Clears the developer's own settings and keys, and gives what they were."""
    cleared = {k: v for k, v in os.environ.items() if re.match(SETTINGS, k)}
    for name in cleared:
        monkeypatch.delenv(name)
    return cleared


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    with real_servers(tmp_path_factory.mktemp("servers")) as urls:
        yield urls


@pytest.fixture
async def redis(servers):
    async with Redis.from_url(servers["redis_url"], decode_responses=True) as client:
        await client.flushall()
        yield client


@pytest.fixture
async def model():
    scripted = ScriptedModel()
    async with serving(scripted.handle) as scripted.url:
        yield scripted
    assert scripted.refusals == []


@pytest.fixture
async def pubmed():
    scripted = ScriptedPubMed()
    async with serving(scripted.handle) as scripted.url:
        yield scripted


@pytest.fixture
async def outside():
    scripted = ScriptedSources()
    async with serving(scripted.handle) as scripted.url:
        yield scripted


@pytest.fixture
async def network():
    scripted = ScriptedAo()
    async with serving(scripted.handle) as scripted.url:
        yield scripted


@pytest.fixture
async def stack(servers, redis, model, pubmed, outside, network, tmp_path):
    settings = {
        **servers,
        **network.settings,
        "data": tmp_path / "data",
        "port": 0,
        "drain_seconds": 0.2,
        "model": "openai:scripted",
        "model_url": model.url,
        "pubmed_url": pubmed.url,
        **outside.settings,
        # Each source has a rate limit, which only the tests of those sources should wait for.
        "sources": "library,pubmed",
    }
    async with aiohttp.ClientSession() as session, aclosing(Stack(session, settings)) as services:
        yield services


@pytest.fixture
async def api(stack):
    return await stack.start()

from contextlib import AsyncExitStack

import aiohttp
import pytest

from tests.support.api import Api
from tests.support.keys import KEYS


@pytest.fixture
async def gateway(stack):
    return await stack.start(api_keys=KEYS)


@pytest.fixture
async def holder(gateway):
    """Makes the client of someone who has this key, or none."""
    async with AsyncExitStack() as sessions:

        def make(key, workspace="ward", url=gateway.url):
            headers = {"Authorization": f"Bearer {key}"} if key else {}
            session = aiohttp.ClientSession(headers=headers)
            sessions.push_async_callback(session.close)
            return Api(session, url, workspace)

        yield make

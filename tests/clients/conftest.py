from contextlib import AsyncExitStack

import openai
import pytest


@pytest.fixture
async def sdk():
    """Makes an official OpenAI client for a gateway."""
    async with AsyncExitStack() as clients:

        def make(api, **options):
            client = openai.AsyncOpenAI(base_url=f"{api.url}/v1", api_key="any", **options)
            clients.push_async_callback(client.close)
            return client

        yield make

import json
from contextlib import asynccontextmanager

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from mcp import Client
from mcp.server.mcpserver import MCPServer

from rounds_ao.keys import jwk
from rounds_gateway.backend import Backend
from rounds_gateway.mcp.ao_tools import add_ao_tools
from rounds_shared import retry
from rounds_shared.connections import connect
from rounds_shared.settings import Settings


@pytest.fixture(scope="session")
def key():
    return rsa.generate_private_key(65537, 4096)


@pytest.fixture
def stack(stack, key, tmp_path, monkeypatch):
    """With a wallet, since making one takes seconds, and with short pauses between tries."""
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.01)
    (wallet := tmp_path / "wallet.json").write_bytes(jwk.dump(key.private_numbers()))
    stack.settings |= {"ao_wallet": str(wallet), "ao_mode": "legacy", "lease_seconds": 1}
    return stack


@pytest.fixture(params=["legacy", "mainnet"])
def mode(request, stack):
    stack.settings["ao_mode"] = request.param
    return request.param


class Tools:
    def __init__(self, client):
        self.client = client

    async def __call__(self, name, **arguments):
        """The tool's JSON."""
        result = await self.client.call_tool(name, arguments)
        reply = json.loads(result.content[0].text)
        assert result.is_error is not reply["success"]
        return reply


@pytest.fixture
def mcp(stack):
    """Opens the official client on a server that has the AO tools."""

    @asynccontextmanager
    async def opened():
        async with connect(Settings(**stack.settings), "tool-gateway") as links:
            add_ao_tools(server := MCPServer("test"), Backend(links.bus, links.files))
            async with links.bus.connected(), Client(server) as client:
                yield Tools(client)

    return opened

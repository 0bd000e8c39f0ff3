import asyncio
import os
import signal
import sys
from dataclasses import dataclass

import pytest

from tests.support.stack import as_environment


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """Tests that a script starts with `&` ignore Ctrl-C, and their commands would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@dataclass
class Finished:
    code: int
    out: str
    err: str


class Command:
    """The installed `rounds`, with a data folder of its own."""

    def __init__(self, settings):
        self.settings, self.data = settings, settings["data"]

    async def start(self, *arguments, environment=None):
        return await asyncio.create_subprocess_exec(
            *[sys.executable, "-m", "rounds", *map(str, arguments)],
            env=os.environ | as_environment(self.settings) | (environment or {}),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )

    async def __call__(self, *arguments, code=0, environment=None):
        process = await self.start(*arguments, environment=environment)
        out, err = await process.communicate()
        assert process.returncode == code, err.decode()
        return Finished(process.returncode, out.decode(), err.decode())


@pytest.fixture
async def rounds(tmp_path, pubmed, outside, network):
    command = Command({"data": tmp_path / "my data", "port": "0", "pubmed_url": pubmed.url})
    command.settings |= outside.settings | network.settings
    yield command
    await command("down")

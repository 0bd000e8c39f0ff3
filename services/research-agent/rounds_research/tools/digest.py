"""The tool that gives a file's hash, which a model cannot work out, for recording on AO."""

import hashlib
from collections.abc import Callable

from rounds_research.files.shelf import Shelf
from rounds_shared.runtime.scripts import Address
from rounds_shared.runtime.tools import Arguments, Call, Outcome, Tool, as_json


class HashFile(Arguments):
    """Get the SHA-256 of one of your files, which shows nothing of its content."""

    path: str


def digest_tool(shelf_of: Callable[[Address, str], Shelf]) -> Tool[HashFile]:
    async def run(arguments: HashFile, call: Call) -> Outcome:
        file = await shelf_of(call.agent.address, call.agent.incarnation).read(arguments.path)
        digest = hashlib.sha256(file.content.encode()).hexdigest()
        return Outcome(as_json({"path": file.path, "version": file.version, "sha256": digest}))

    return Tool("hash_file", HashFile, run)

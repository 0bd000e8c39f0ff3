"""The tools for an agent's own files."""

import asyncio
from collections.abc import Callable
from typing import Any

from pydantic import Field

from rounds_contracts.turns import SavedFile, Trace
from rounds_research.evidence import Evidence
from rounds_research.files.shelf import Shelf, check_size
from rounds_research.reports.closing import without_closing
from rounds_research.reports.finishing import finished
from rounds_research.tools.checking import check_file
from rounds_research.tools.paging import page
from rounds_shared.runtime import changes
from rounds_shared.runtime.scripts import Address
from rounds_shared.runtime.tools import Arguments, Call, Outcome, Tool, as_json


class WriteFile(Arguments):
    """Save one of your files, replacing its whole content. Earlier versions are kept. Its
    citations are checked."""

    path: str = Field(description="Relative, such as reports/findings.md")
    content: str

    def step(self) -> str:
        return f"Writing {self.path}"


class ReadFile(Arguments):
    """Read one of your files."""

    path: str
    offset: int = Field(0, ge=0, description="Where to go on in a long file")


class ListFiles(Arguments):
    """List your files."""


def file_tools(
    shelf_of: Callable[[Address, str], Shelf], evidence: Evidence, page_chars: int
) -> list[Tool[Any]]:
    def shelf(call: Call) -> Shelf:
        return shelf_of(call.agent.address, call.agent.incarnation)

    async def write(arguments: WriteFile, call: Call) -> Outcome:
        check_size(arguments.content.encode())
        written = without_closing(arguments.content)
        checked = await check_file(evidence, call.workspace, arguments.path, written)
        own = shelf(call)
        # Together, so that their reads share one trip to Redis.
        content, latest = await asyncio.gather(
            finished(evidence, own, arguments.path, checked.content), own.latest()
        )
        file = await own.stage(arguments.path, content, latest)
        saved = SavedFile(agent=call.agent.address.agent, path=file.path, version=file.version)
        result = file.model_dump(exclude={"digest"}) | checked.result()
        warnings = checked.warnings(file.path, file.version)
        return Outcome(
            as_json(result),
            trace=Trace(files=[saved], warnings=warnings),
            changes=[changes.put(table, field, file) for table, field in file.pointers],
        )

    async def read(arguments: ReadFile, call: Call) -> Outcome:
        file = await shelf(call).read(arguments.path)
        return Outcome(page(without_closing(file.content), arguments.offset, page_chars))

    async def list_files(_: ListFiles, call: Call) -> Outcome:
        files = [file.model_dump(exclude={"digest"}) for file in await shelf(call).latest()]
        return Outcome(as_json({"files": files}))

    return [
        Tool("write_file", WriteFile, write),
        Tool("read_file", ReadFile, read),
        Tool("list_files", ListFiles, list_files),
    ]

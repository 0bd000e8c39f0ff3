"""A workspace as a whole."""

import asyncio
import io
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from rounds_contracts.base import Workspace
from rounds_contracts.errors import Code, RoundsError
from rounds_gateway.backend import UsesBackend
from rounds_gateway.moving import Mover
from rounds_gateway.openapi import refusals
from rounds_gateway.routes import WORKSPACE
from rounds_shared.fullness import disk_full
from rounds_shared.workspaces.archive import Manifest
from rounds_shared.workspaces.refusals import holds_nothing

router = APIRouter(tags=["Workspaces"])

ZIP = "application/zip"
CHUNK_BYTES = 2**20


@router.get(
    f"{WORKSPACE}/backup",
    response_class=Response,
    responses={200: {"content": {ZIP: {}}}, **refusals(Code.NOT_FOUND, Code.WORKSPACE_BUSY)},
)
async def back_up(
    workspace: Workspace,
    backend: UsesBackend,
    wait: Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for quiet")] = 60,
) -> StreamingResponse:
    """All of the workspace at one instant, as a zip. 409 if it is at work for all of `wait`."""
    with ExitStack() as unless_sent:
        file = unless_sent.enter_context(_spool())
        await Mover(backend.bus, workspace).back_up(file, wait)
        headers = {
            "Content-Length": str(file.seek(0, io.SEEK_END)),
            "Content-Disposition": f'attachment; filename="{workspace}.rounds.zip"',
            "Cache-Control": "no-store",
        }
        return StreamingResponse(_chunks(file, unless_sent.pop_all()), 200, headers, ZIP)


@router.post(
    f"{WORKSPACE}/restore",
    openapi_extra={
        "requestBody": {"required": True, "content": {ZIP: {}, "application/octet-stream": {}}}
    },
    responses=refusals(Code.WORKSPACE_EXISTS, Code.UNSUPPORTED_FILE),
)
async def restore(workspace: Workspace, request: Request, backend: UsesBackend) -> Manifest:
    """The body is a backup, of this workspace or another. 409 if this one holds data."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        message = "Send the backup itself as the body, as curl --data-binary does, not a form."
        raise RoundsError(Code.UNSUPPORTED_FILE, message)
    with _spool() as file:
        async for chunk in request.stream():
            await asyncio.to_thread(file.write, chunk)
        return await Mover(backend.bus, workspace).restore(file)


@router.delete(
    WORKSPACE,
    status_code=204,
    response_class=Response,
    responses=refusals(Code.NOT_FOUND, Code.WORKSPACE_BUSY),
)
async def delete_workspace(workspace: Workspace, request: Request, backend: UsesBackend) -> None:
    """Stops its work, and removes its agents, files, library and events for good."""
    found = await Mover(backend.bus, workspace).delete()
    found |= await request.app.state.completions.forget(workspace)
    if not found:
        # Or someone who mistyped its name would believe the data gone.
        raise holds_nothing(workspace)


@contextmanager
def _spool() -> Iterator[IO[bytes]]:
    """A file with no name, so that not even a crash leaves a copy of the workspace behind."""
    try:
        with tempfile.TemporaryFile() as file:
            yield file
    except OSError as error:
        message = f"The gateway cannot keep the backup in its TMPDIR: {error.strerror}."
        failed = RoundsError(Code.STORAGE_FAILED, message)
        raise disk_full(error, "the gateway's TMPDIR") or failed from error


def _chunks(file: IO[bytes], closing: ExitStack) -> Iterator[bytes]:
    with closing:
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            yield chunk

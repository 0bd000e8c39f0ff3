"""Importing into the library, and searching."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse

from rounds_contracts import limits, subjects
from rounds_contracts.base import Workspace
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.names import names_in
from rounds_contracts.records import (
    BrowseLibrary,
    ImportFile,
    ImportProgress,
    ImportReport,
    Results,
    Search,
)
from rounds_gateway.backend import Backend, UsesBackend
from rounds_gateway.errors import ErrorBody
from rounds_gateway.openapi import refusals
from rounds_gateway.routes import WORKSPACE

router = APIRouter(tags=["Sources"])

REPLY_SECONDS = limits.SEARCH_SECONDS + 1
JSON_LINES = "application/x-ndjson"
_RAW_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}
Limit = Annotated[int, Query(ge=1, le=limits.SEARCH_RESULTS)]


@router.post(
    f"{WORKSPACE}/library",
    openapi_extra=_RAW_BODY,
    response_model=ImportReport,
    responses={
        200: {"content": {JSON_LINES: {}}},
        **refusals(Code.UNSUPPORTED_FILE, Code.NOT_FOUND),
    },
)
async def import_file(
    workspace: Workspace,
    request: Request,
    backend: UsesBackend,
    filename: Annotated[str, Query(max_length=255)] = "",
) -> ImportReport | StreamingResponse:
    """The body is the file itself. With `Accept: application/x-ndjson`, progress is streamed."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        message = "Send the file itself as the body, as curl --data-binary does, not a form."
        raise RoundsError(Code.UNSUPPORTED_FILE, message)
    parcel = await backend.files.put_parcel(request.stream())
    wanted = ImportFile(workspace=workspace, parcel=parcel, filename=filename)
    if JSON_LINES in request.headers.get("accept", ""):
        return StreamingResponse(_progress_lines(backend, wanted), media_type=JSON_LINES)
    [report] = [step.report async for step in _progress(backend, wanted) if step.report]
    return report


async def _progress(backend: Backend, wanted: ImportFile) -> AsyncIterator[ImportProgress]:
    try:
        while not (step := await backend.ask(subjects.IMPORT_FILE, wanted)).report:
            yield step
    finally:
        await backend.files.delete_parcel(wanted.parcel)
    yield step


async def _progress_lines(backend: Backend, wanted: ImportFile) -> AsyncIterator[str]:
    try:
        async for step in _progress(backend, wanted):
            yield f"{step.model_dump_json(exclude_defaults=bool(step.report))}\n"
    except RoundsError as error:
        yield f"{ErrorBody(error=error.problem).model_dump_json()}\n"


@router.get(f"{WORKSPACE}/library")
async def browse_library(
    workspace: Workspace, backend: UsesBackend, q: str = "", limit: Limit = 10
) -> Results:
    """The records with these words or ids. Without `q`, the newest."""
    wanted = BrowseLibrary(workspace=workspace, query=q.strip() or None, limit=limit)
    return await backend.ask(subjects.BROWSE_LIBRARY, wanted, REPLY_SECONDS)


@router.get(f"{WORKSPACE}/search")
async def search(
    workspace: Workspace,
    backend: UsesBackend,
    q: str,
    sources: Annotated[list[str] | None, Query(description="Repeated, or with commas")] = None,
    limit: Limit = 10,
) -> Results:
    """The search that agents make. A source that failed is named in `warnings`."""
    wanted = Search(workspace=workspace, query=q, sources=names_in(*sources or []), limit=limit)
    return await backend.ask(subjects.SEARCH, wanted, REPLY_SECONDS)

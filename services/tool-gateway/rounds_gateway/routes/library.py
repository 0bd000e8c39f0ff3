"""Importing into the library, and searching."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from rounds_contracts import limits, subjects
from rounds_contracts.base import Workspace
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import BrowseLibrary, ImportFile, ImportReport, Results, Search
from rounds_gateway.backend import UsesBackend
from rounds_gateway.routes import WORKSPACE

router = APIRouter(tags=["Sources"])

REPLY_SECONDS = limits.SEARCH_SECONDS + 1
_RAW_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


@router.post(f"{WORKSPACE}/library", openapi_extra=_RAW_BODY)
async def import_file(
    workspace: Workspace,
    request: Request,
    backend: UsesBackend,
    filename: Annotated[str, Query(max_length=255)] = "",
) -> ImportReport:
    """The body is the file itself: RIS, MEDLINE, JSON Lines, Markdown or text."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        message = "Send the file itself as the body, as curl --data-binary does, not a form."
        raise RoundsError(Code.UNSUPPORTED_FILE, message)
    parcel = await backend.files.put_parcel(request.stream())
    try:
        wanted = ImportFile(workspace=workspace, parcel=parcel, filename=filename)
        while True:
            if report := (await backend.ask(subjects.IMPORT_FILE, wanted)).report:
                return report
    finally:
        await backend.files.delete_parcel(parcel)


@router.get(f"{WORKSPACE}/library")
async def browse_library(
    workspace: Workspace, backend: UsesBackend, q: str = "", limit: int = 10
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
    limit: int = 10,
) -> Results:
    """The search that agents make. A source that failed is named in `warnings`."""
    names = " ".join(sources or []).replace(",", " ").split()
    wanted = Search(workspace=workspace, query=q, sources=names, limit=limit)
    return await backend.ask(subjects.SEARCH, wanted, REPLY_SECONDS)

"""The web chat, and the two routes that only it needs."""

import asyncio
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from rounds_contracts import limits, subjects
from rounds_contracts.base import Frozen, Workspace
from rounds_contracts.checks import Check, CheckedClaim
from rounds_contracts.citations import find_ids
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import FindSource, Record
from rounds_gateway.backend import UsesBackend
from rounds_gateway.openapi import refusals
from rounds_gateway.rendering import as_html
from rounds_gateway.routes import WORKSPACE
from rounds_gateway.routes.checks import TextToCheck

router = APIRouter(tags=["Web chat"])

_FILES = {path.name: path for path in (Path(__file__).parents[1] / "page").iterdir()}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Rendered(Frozen):
    html: str
    claims: list[CheckedClaim]


@router.get("/", include_in_schema=False)
async def index() -> FileResponse:
    return await page_file("index.html")


@router.get("/page/{name}", include_in_schema=False)
async def page_file(name: str) -> FileResponse:
    if name not in _FILES:
        raise RoundsError.not_found("File", name[:100])
    return FileResponse(_FILES[name], headers=_HEADERS)


@router.post(f"{WORKSPACE}/render")
async def render(workspace: Workspace, body: TextToCheck, backend: UsesBackend) -> Rendered:
    """Markdown as safe HTML, checked against the workspace's own records alone."""
    claims = []
    if find_ids(body.text):
        wanted = Check(workspace=workspace, text=body.text, look_up=False)
        claims = (await backend.ask(subjects.CHECK, wanted, limits.CHECK_SECONDS + 1)).claims
    return Rendered(html=await asyncio.to_thread(as_html, body.text, claims), claims=claims)


@router.get(f"{WORKSPACE}/source", responses=refusals(Code.NOT_FOUND))
async def read_source(workspace: Workspace, id: str, backend: UsesBackend) -> Record:  # noqa: A002
    """A record that was retrieved or imported in the workspace."""
    return await backend.ask(subjects.FIND_SOURCE, FindSource(workspace=workspace, id=id))

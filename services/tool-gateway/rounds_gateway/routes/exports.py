"""An agent's references and reports, as files."""

from datetime import date

from fastapi import APIRouter, Response

from rounds_contracts import limits, subjects
from rounds_contracts.records import Export, ExportFormat
from rounds_gateway.backend import UsesBackend
from rounds_gateway.routes import AGENT
from rounds_gateway.routes.turns import Specialist

router = APIRouter(tags=["Agents"])

_KINDS = {
    "ris": ("ris", "application/x-research-info-systems"),
    "bibtex": ("bib", "application/x-bibtex"),
    "csv": ("csv", "text/csv"),
    "html": ("html", "text/html"),
}


@router.get(
    f"{AGENT}/export",
    response_class=Response,
    responses={200: {"content": {media_type: {} for _, media_type in _KINDS.values()}}},
)
async def export(
    agent: Specialist,
    backend: UsesBackend,
    format: ExportFormat = "ris",  # noqa: A002
    since: date | None = None,
    path: str | None = None,
) -> Response:
    """The references that its files cite or, as `html`, its report."""
    wanted = Export(**dict(agent), format=format, since=since, path=path)
    exported = await backend.ask(subjects.EXPORT, wanted, limits.SEARCH_SECONDS + 1)
    suffix, media_type = _KINDS[format]
    headers = {
        "Content-Disposition": f'attachment; filename="{agent.agent}.{suffix}"',
        "X-Content-Type-Options": "nosniff",
    }
    return Response(exported.content, headers=headers, media_type=f"{media_type}; charset=utf-8")

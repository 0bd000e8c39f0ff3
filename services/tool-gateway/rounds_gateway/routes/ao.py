"""AO's tools over HTTP, and the approval of agents' writes."""

import uuid

from fastapi import APIRouter
from fastapi.responses import JSONResponse
from pydantic import Field, StrictBool

from rounds_contracts import ao
from rounds_contracts.agents import InWorkspace
from rounds_contracts.base import Frozen, TurnId, Workspace
from rounds_contracts.errors import Code
from rounds_contracts.subjects import Nothing
from rounds_gateway.backend import Backend, UsesBackend
from rounds_gateway.openapi import refusals
from rounds_gateway.routes import WORKSPACE
from rounds_shared.ao import replies
from rounds_shared.ao.client import AoClient

router = APIRouter(prefix=WORKSPACE, tags=["AO"])

_CONFLICT = refusals(Code.ID_CONFLICT)


class Repeatable(Frozen):
    id: TurnId | None = Field(None, description="Makes a repeat safe: it gives the same outcome")


class NewMessage(ao.Send, Repeatable):
    pass


class NewEval(ao.Eval, Repeatable):
    pass


class NewProcess(ao.Spawn, Repeatable):
    pass


class Decision(Frozen):
    approve: StrictBool


@router.get("/approvals")
async def list_approvals(workspace: Workspace, backend: UsesBackend) -> ao.Approvals:
    """The writes that agents have asked for and nobody has yet decided on, oldest first."""
    return await backend.ask(ao.LIST_APPROVALS, InWorkspace(workspace=workspace))


@router.post("/approvals/{approval}", responses=_CONFLICT)
async def decide(
    workspace: Workspace, approval: ao.ApprovalId, body: Decision, backend: UsesBackend
) -> JSONResponse:
    """Gives the approval and its write's `outcome`. A repeat gives the same, and sends nothing."""
    wanted = ao.Decide(workspace=workspace, id=approval, approve=body.approve)
    while True:
        decided = await backend.ask(ao.DECIDE, wanted)
        if decided.delivery.status != "working":
            outcome = replies.written(decided.approval, decided.delivery)
            return JSONResponse({**decided.approval.model_dump(), "outcome": outcome})


@router.post("/ao/send", responses=_CONFLICT)
async def send(workspace: Workspace, body: NewMessage, backend: UsesBackend) -> JSONResponse:
    return await _write(backend, workspace, body)


@router.post("/ao/eval", responses=_CONFLICT)
async def evaluate(workspace: Workspace, body: NewEval, backend: UsesBackend) -> JSONResponse:
    return await _write(backend, workspace, body)


@router.post("/ao/spawn", responses=_CONFLICT)
async def spawn(workspace: Workspace, body: NewProcess, backend: UsesBackend) -> JSONResponse:
    return await _write(backend, workspace, body)


@router.post("/ao/read")
async def dry_run(workspace: Workspace, body: ao.DryRun, backend: UsesBackend) -> JSONResponse:
    return JSONResponse(await AoClient(backend.bus).dry_run(body))


@router.post("/ao/result")
async def result(workspace: Workspace, body: ao.ReadResult, backend: UsesBackend) -> JSONResponse:
    return JSONResponse(await AoClient(backend.bus).result(body))


@router.post("/ao/query")
async def query(workspace: Workspace, body: ao.FindMessages, backend: UsesBackend) -> JSONResponse:
    return JSONResponse(await AoClient(backend.bus).messages(body))


@router.get("/ao/wallet")
async def wallet(workspace: Workspace, backend: UsesBackend) -> ao.Identity:
    """The address that signs for every workspace. The wallet is made if there is none."""
    while True:
        if (identity := await backend.ask(ao.IDENTITY, Nothing())).address:
            return identity


async def _write(
    backend: Backend, workspace: str, body: NewMessage | NewEval | NewProcess
) -> JSONResponse:
    """200 even for a failure, since many clients and proxies answer a 5xx by sending again."""
    key = f"{workspace}/{body.id or uuid.uuid4().hex}"
    return JSONResponse(await AoClient(backend.bus).write(body.write(), key))

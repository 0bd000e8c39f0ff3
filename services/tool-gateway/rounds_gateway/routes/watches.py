"""An agent's watches."""

from fastapi import APIRouter, Response

from rounds_contracts import watches
from rounds_contracts.base import Frozen, Workspace
from rounds_contracts.watches import RunResult, Watch, Watches, WatchRef, WatchSpec
from rounds_gateway.backend import UsesBackend
from rounds_gateway.routes import AGENT, WORKSPACE
from rounds_gateway.routes.turns import Specialist

router = APIRouter(tags=["Watches"])


class Irrelevant(Frozen):
    ids: list[str]


@router.get(f"{WORKSPACE}/watches")
async def list_all_watches(workspace: Workspace, backend: UsesBackend) -> Watches:
    return await backend.ask(watches.LIST_WATCHES, watches.ListWatches(workspace=workspace))


@router.get(f"{AGENT}/watches")
async def list_watches(agent: Specialist, backend: UsesBackend) -> Watches:
    return await backend.ask(watches.LIST_WATCHES, watches.ListWatches(**dict(agent)))


@router.post(f"{AGENT}/watches", status_code=201)
async def create_watch(agent: Specialist, spec: WatchSpec, backend: UsesBackend) -> Watch:
    """Its first run, which sets the baseline, starts at once."""
    return await backend.ask(watches.CREATE_WATCH, watches.CreateWatch(**dict(agent), spec=spec))


@router.delete(f"{AGENT}/watches/{{watch}}", status_code=204, response_class=Response)
async def delete_watch(agent: Specialist, watch: str, backend: UsesBackend) -> None:
    await backend.ask(watches.DELETE_WATCH, WatchRef(**dict(agent), id=watch))


@router.post(f"{AGENT}/watches/{{watch}}/run")
async def run_watch(agent: Specialist, watch: str, backend: UsesBackend) -> RunResult:
    """Its news is also relayed, as from a scheduled run."""
    wanted = WatchRef(**dict(agent), id=watch)
    return await backend.ask(watches.RUN_WATCH, wanted, watches.RUN_SECONDS + 1)


@router.post(f"{AGENT}/ignored", status_code=204, response_class=Response)
async def ignore_records(agent: Specialist, body: Irrelevant, backend: UsesBackend) -> None:
    """Keeps these records out of the news of all the agent's watches."""
    await backend.ask(watches.IGNORE, watches.Ignore(**dict(agent), ids=body.ids))

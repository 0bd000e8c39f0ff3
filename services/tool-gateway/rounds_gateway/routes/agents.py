"""Research agents, their files and their open questions."""

import asyncio
import uuid

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from rounds_contracts import agents, subjects
from rounds_contracts.base import AgentName, Description, Frozen, Workspace
from rounds_contracts.errors import Code
from rounds_contracts.turns import Questions
from rounds_gateway.backend import UsesBackend
from rounds_gateway.openapi import refusals
from rounds_gateway.routes import AGENT, WORKSPACE
from rounds_gateway.routes.turns import Specialist

router = APIRouter(tags=["Agents"])


class NewAgent(Frozen):
    name: AgentName
    description: Description = ""


@router.get(f"{WORKSPACE}/agents")
async def list_agents(workspace: Workspace, backend: UsesBackend) -> agents.Agents:
    return await backend.ask(subjects.LIST_AGENTS, agents.InWorkspace(workspace=workspace))


@router.post(f"{WORKSPACE}/agents", status_code=201, responses=refusals(Code.AGENT_EXISTS))
async def create_agent(
    workspace: Workspace, body: NewAgent, backend: UsesBackend
) -> agents.AgentCreated:
    request = agents.CreateAgent(workspace=workspace, key=uuid.uuid4().hex, **dict(body))
    return await backend.ask(subjects.CREATE_AGENT, request)


@router.delete(AGENT, status_code=204, response_class=Response)
async def delete_agent(agent: Specialist, backend: UsesBackend) -> None:
    """Removes its history, questions and files for good."""
    await backend.ask(subjects.DELETE_AGENT, agent)


@router.get(f"{AGENT}/files")
async def list_files(agent: Specialist, backend: UsesBackend) -> agents.Files:
    return await backend.ask(subjects.LIST_FILES, agent)


@router.get(f"{AGENT}/files/{{path:path}}", response_class=PlainTextResponse)
async def read_file(
    agent: Specialist, path: str, backend: UsesBackend, version: int | None = None
) -> PlainTextResponse:
    """Always as plain text, so that a browser runs nothing that an agent wrote."""
    wanted = agents.ReadFile(**dict(agent), path=path, version=version)
    file = await backend.ask(subjects.READ_FILE, wanted)
    return PlainTextResponse(file.content, headers={"X-Content-Type-Options": "nosniff"})


@router.get(f"{WORKSPACE}/questions")
async def list_questions(workspace: Workspace, backend: UsesBackend) -> Questions:
    wanted = agents.InWorkspace(workspace=workspace)
    services = (subjects.COORDINATOR, subjects.SPECIALIST)
    both = await asyncio.gather(*(backend.ask(service.questions, wanted) for service in services))
    return Questions(questions=[question for part in both for question in part.questions])

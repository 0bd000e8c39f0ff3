"""Research agents and their files."""

from pydantic import Field

from rounds_contracts.base import AgentId, AgentName, Description, Frozen, Text, Workspace
from rounds_contracts.names import readable_folder as readable_folder


class InWorkspace(Frozen):
    workspace: Workspace


class AgentRef(InWorkspace):
    agent: AgentId


class CreateAgent(InWorkspace):
    key: str = Field(description="A repeat with the same key gives the first result")
    name: AgentName
    description: Description
    brief: Text | None = None


class AgentCreated(Frozen):
    agent_id: str


class AgentSummary(Frozen):
    id: str
    name: str
    description: str
    message_count: int
    tokens: int = Field(0, description="Read and written in its finished turns")
    turn: str | None = Field(None, description="The turn that it is working on")


class Agents(Frozen):
    agents: list[AgentSummary]


class FileInfo(Frozen):
    path: str
    size: int
    version: int


class Files(Frozen):
    files: list[FileInfo]


class ReadFile(AgentRef):
    path: str
    version: int | None = None


class FileContent(FileInfo):
    content: str

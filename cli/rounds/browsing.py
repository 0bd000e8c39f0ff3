"""`rounds agents`, `files` and `show`."""

from urllib.parse import quote

from rounds import screen
from rounds.client import Client
from rounds_contracts.agents import Agents, Files
from rounds_contracts.base import agent_id


async def agents(client: Client, as_json: bool) -> int:
    listed = Agents(**await client.request("GET", "/agents"))
    lines = [
        f"{agent.id}\t{'working' if agent.turn else 'idle'}\t{agent.tokens:,} tokens\t"
        + " ".join(agent.description.split())
        for agent in listed.agents
    ]
    screen.listing(listed, lines or ["No agents yet. Ask about a topic."], as_json=as_json)
    return 0


async def files(client: Client, agent: str, as_json: bool) -> int:
    listed = Files(**await client.request("GET", f"/agents/{agent_id(agent)}/files"))
    lines = [f"{file.path}\tversion {file.version}\t{file.size:,} bytes" for file in listed.files]
    screen.listing(listed, lines or ["No files yet."], as_json=as_json)
    return 0


async def show(client: Client, agent: str, path: str, version: int | None) -> int:
    text = await client.read(f"/agents/{agent_id(agent)}/files/{quote(path, safe='')}", version)
    (screen.markdown if path.endswith(".md") else screen.say)(text)
    return 0

"""A workspace with one of everything, so that a request gets past "not found"."""

import json

from tests.support.ao import PROCESS, tags
from tests.support.model import tool, use

PAPER = {"pmid": 1, "title": "Gout in boys", "abstract": "It was short. It had 120 boys."}


async def seed(api, model, *, ao=True):
    """Gives a good value for each parameter or field that names something, by its name."""
    await api.upload(json.dumps(PAPER))
    await api.create("dmd")
    calls = [
        tool("write_file", path="a.md", content="It had 120 boys. [PMID:1]"),
        *([tool("sendAOMessage", processId=PROCESS, tags=tags(Action="Ping"))] if ao else []),
        tool("send_message", message="Which age?", is_question=True),
    ]
    model.script("dmd", use(*calls))
    [question] = (await api.ask("Go", "dmd", id="first"))["questions"]
    await api.ask("Hello", id="first")
    watch = await api.post("/agents/dmd/watches", 201, query="gout")
    approvals = (await api.get("/approvals"))["approvals"]
    chat = {"model": "rounds", "session_id": "s", "messages": [{"role": "user", "content": "Hi"}]}
    async with api.session.post(f"{api.url}/v1/chat/completions", json=chat) as response:
        assert response.status == 200
    return {
        "workspace": "default",
        "agent": "dmd",
        "turn": "first",
        "path": "a.md",
        "watch": watch["id"],
        "approval": approvals[0]["id"] if ao else "none",
        "session": "s",
        "name": "rounds/default/dmd",
        "reply_to": question["id"],
    }

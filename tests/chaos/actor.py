"""What the scripted model says: a function of the request, marked with the call's number.

So two replies to one request differ, and the checker can tell whose was kept.
"""

import json
import re
from typing import NamedTuple

from tests.chaos.plan import WATCHER
from tests.support.model import delegate, say, tool, use

ORDER = re.compile(r"\[job ((w\d+)-\w+) for (\w+): ([a-z ]*)\]")
PAPER = re.compile(r"\[PMID:\d+\]")
NEWS = re.compile(r"A watch of yours found.*?topic (w\d+)")


class Scene(NamedTuple):
    workspace: str = ""
    agent: str = ""
    job: str = ""
    steps: tuple = ()
    order: str = ""
    replies: int = 0
    """How many the model has made in this turn."""
    paper: str = ""
    """The last that the history cites."""


def scene_of(messages):
    replies = 0
    for message in reversed(messages):
        text = json.dumps(message["content"]) if message["role"] == "user" else ""
        if found := [*ORDER.finditer(text)]:
            job, workspace, agent, steps = found[-1].groups()
            # The system prompt has an example, which was never retrieved.
            papers = ["", *PAPER.findall(json.dumps(messages[1:]))]
            return Scene(
                workspace, agent, job, (*steps.split(),), found[-1][0], replies, papers[-1]
            )
        if news := NEWS.search(text):
            return Scene(news[1], WATCHER, replies=replies)
        replies += message["role"] == "assistant"
    return Scene()


def coordinate(scene, number):
    mark = f"{scene.job} #{number}"
    if scene.replies:
        # An answer that cites waits for research-agent to check it.
        cites = scene.paper and "cite" in scene.steps
        return say(f"Finished {mark}" + (f"\n\nThere is a paper {scene.paper}." if cites else ""))
    calls = [tool("send_message", message=f"Starting {mark}")] * ("tell" in scene.steps)
    if "ask" in scene.steps:
        calls.append(tool("create_agent", name=scene.agent, description=mark))
    return use(*calls, delegate(scene.agent, scene.order), text=mark)


def research(scene, number):
    mark = f"{scene.job or 'news'} #{number}"
    calls = {
        "write": tool("write_file", path=f"notes/{len(scene.steps) % 2}.txt", content=mark),
        "search": tool("search_sources", query=f"{scene.workspace} {scene.agent} evidence"),
        "relay": tool("message_to_interaction_agent", message=f"Finding {mark}"),
        "tell": tool("send_message", message=f"Progress {mark}"),
        "ask": tool("send_message", message=f"Question {mark}", is_question=True),
    }
    wanted = [call for step, call in calls.items() if step in scene.steps]
    return use(*wanted, text=mark) if wanted and not scene.replies else say(f"Answer {mark}")

"""A small record of a sound run, for the checker's own tests to spoil."""

import json

ASKED, AGAIN, ANSWERED = "[job w0-1 for q1: write]", "[job w0-2 for q1: ]", "[job w0-1a for q1: ]"
DIGEST = 'News from the watch "topic w0"\n\nNew papers (1):\n- Paper 7 [PMID:7]'


def opening(turn, at, text, origin=None, **request):
    origin, delegated = {"channel": "direct", "turn": origin or turn}, bool(origin)
    request |= {"origin": origin, "delegated": delegated}
    return {"role": "user", "turn": turn, "at": at, "content": text, "request": request}


def answer(turn, at, text, calls=()):
    return {"role": "assistant", "turn": turn, "at": at, "content": text, "tool_calls": [*calls]}


def step(turn, at, *calls):
    """A reply and its results. Each call is a tool, its arguments and its result."""
    made = [
        {"id": f"call_{n}", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for n, (name, arguments, _) in enumerate(calls)
    ]
    results = [
        {
            "role": "tool",
            "turn": turn,
            "at": at + 1,
            "content": call[2],
            "tool_call_id": f"call_{n}",
        }
        for n, call in enumerate(calls)
    ]
    return [answer(turn, at, "", made), *results]


def agent(*journal, description="", **more):
    answers = (e for e in journal if e["role"] == "assistant" and not e["tool_calls"])
    results = {e["turn"]: {"status": "done", "message": e["content"]} for e in answers}
    journal = [entry | {"stored": entry["at"]} for entry in journal]
    stored = {"journal": journal, "results": results, "versions": [], "copies": {}}
    return stored | {"state": {"description": description}} | more


def relay(sender, text):
    return {"role": "user", "at": 3, "content": f"Agent {sender} reports: {text}"}


def message(turn, text, outcome, to="interaction", **more):
    replies = [
        {"status": 202, "body": {"status": "working", "message": ""}},
        {"status": 200, "body": {"status": "done", "message": outcome}},
    ]
    path = "/message" if to == "interaction" else f"/agents/{to}/message"
    facts = {"workspace": "w0", "sender": "w0/0", "to": to, "path": path, "replies": replies}
    return {"id": turn, "message": text} | facts | more


def _coordinator():
    create = "create_agent", {"name": "q1", "description": "w0-1 #0"}, '{"agent_id": "q1"}'
    delegate = "message_to_research_agent", {"agent_id": "q1", "message": ASKED}, "Question #0"
    return agent(
        opening("w0-1", 0, ASKED),
        *step("w0-1", 1, create, delegate),
        answer("w0-1", 3, "Finished w0-1"),
        relay("q1", "First"),
        relay("q1", "Second"),
        relay("watcher", DIGEST),
        opening("w0-2", 2, AGAIN),
        answer("w0-2", 4, "Finished w0-2"),
    )


def _specialist():
    calls = [
        ("write_file", {"path": "a.txt", "content": "one"}, '{"version": 1}'),
        ("write_file", {"path": "a.txt", "content": "two"}, '{"version": 2}'),
        ("message_to_interaction_agent", {"message": "First"}, "Sent."),
        ("message_to_interaction_agent", {"message": "Second"}, "Sent."),
        ("send_message", {"message": "Progress"}, "Sent."),
        ("send_message", {"message": "Question #0", "is_question": True}, '{"question_id": "q"}'),
    ]
    return agent(
        opening("child", 1, ASKED, origin="w0-1"),
        *step("child", 1, *calls),
        answer("child", 2, "Question #0"),
        opening("w0-1a", 30, ANSWERED, answers={"id": "q"}),
        answer("w0-1a", 42, "Answer #1"),
        description="w0-1 #0",
        versions=[
            {"path": "a.txt", "version": 1, "content": "one"},
            {"path": "a.txt", "version": 2, "content": "two"},
        ],
        copies={"a.txt": "two"},
    )


def _workspace():
    events = [
        ("message", "q1", "w0-1", "Progress"),
        ("question", "q1", "w0-1", "Question #0"),
        ("relay", "q1", "w0-1", "First"),
        ("relay", "q1", "w0-1", "Second"),
        ("relay", "watcher", "watch-1", DIGEST),
        ("turn", "interaction", "w0-1", "Finished w0-1"),
        ("turn", "interaction", "w0-2", "Finished w0-2"),
        ("turn", "watcher", "watch-1", "Noted"),
        ("turn", "q1", "w0-1a", "Answer #1"),
    ]
    feed = [dict(zip(("kind", "agent", "turn", "text"), event, strict=True)) for event in events]
    watcher = agent(opening("watch-1", 1, "> - Paper 7 [PMID:7]"), answer("watch-1", 2, "Noted"))
    return {
        "agents": {"interaction": _coordinator(), "q1": _specialist(), "watcher": watcher},
        "created": ["watcher"],
        "feed": feed,
        "stream": [event | {"id": number} for number, event in enumerate(feed, 1)],
        "questions": [],
        "papers": ["7"],
    }


def record():
    """A worker is paused in its last turn from 30 to 41, and another finishes that turn."""
    where = {"workspace": "w0", "agent": "q1", "step": "w0-1a/0"}
    call = where | {"fields": 0, "messages": [1], "spoiled": None}
    pause = {"kind": "pause", "target": "research-agent", "process": "late", "start": 30, "end": 41}
    return {
        "shape": {"lease": 10, "resume_seconds": 15},
        "messages": [
            message("w0-1", ASKED, "Finished w0-1"),
            message("w0-2", AGAIN, "Finished w0-2"),
            message("w0-1a", ANSWERED, "Answer #1", to="q1", reply_to="q"),
        ],
        "workspaces": {"w0": _workspace()},
        "faults": [pause | {"taken": where | {"until": 50}}],
        "calls": [
            call | {"number": 0, "process": "late", "wire": "openai", "start": 30, "end": 30},
            call | {"number": 1, "process": "heir", "wire": "anthropic", "start": 40, "end": 40},
        ],
        "parts": ['{"max_tokens": 1}', json.dumps({"role": "user", "content": ANSWERED})],
        **{name: [] for name in ("searches", "errors", "unfinished", "dead", "logged")},
    }

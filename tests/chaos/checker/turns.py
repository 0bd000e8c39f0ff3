"""The rules about messages, the turns that they start, and the histories that those leave."""

import json
from collections import defaultdict
from itertools import groupby

from tests.chaos.checker.reading import DELEGATE, differences
from tests.support.provider_rules import check_anthropic, check_openai

# 502 is a turn that failed, which a repeated request may be the first to hear of.
ACCEPTED = (200, 202, 502)
WATCH_TURN = "watch-"


def outcomes(record):
    """An accepted message starts one turn, which ends once, as every client was told."""
    for workspace in record.workspaces:
        accepted = [m for m in workspace.messages if _was_accepted(m)]
        started = [
            (turn.agent, turn.id, entry["content"])
            for turn in workspace.turns
            for entry in turn.entries
            if "request" in entry
            and not (entry["request"]["delegated"] or turn.id.startswith(WATCH_TURN))
        ]
        sent = [(message["to"], message["id"], message["message"]) for message in accepted]
        yield from differences("message", sent, started)
        for message in accepted:
            results = workspace.agents.get(message["to"], {}).get("results", {})
            yield from _told_alike(message, results.get(message["id"], {}))
    for turn in record.turns:
        yield from _ends_once(turn)
        yield from _fails_for_cause(turn, record.raw["faults"])


def _was_accepted(message):
    return bool(message["replies"]) and message["replies"][0]["status"] in ACCEPTED


def _told_alike(message, outcome):
    told = [(r["body"].get("status"), r["body"].get("message")) for r in message["replies"]]
    # Once a client has been told the outcome, it is never told anything else.
    final = [reply for reply, _ in groupby(told) if reply[0] != "working"]
    if final != [(outcome.get("status"), outcome.get("message"))] or told[-1] != final[0]:
        yield f"{message['id']}: clients were told {told}, and {outcome} is stored"


def _ends_once(turn):
    answers = [e for e in turn.entries if e["role"] == "assistant" and not e["tool_calls"]]
    if answers != turn.entries[-1:]:
        yield f"{turn} has {len(answers)} answers, and must end with its only one"
    elif answers[0]["content"] != turn.outcome.get("message"):
        yield f"{turn} ends with {answers[0]['content']!r}, but its outcome is {turn.outcome}"


def _fails_for_cause(turn, faults):
    """Only the model's faults may fail a turn, and only a delegate's may fail a tool."""
    if turn.outcome.get("status") in ("failed", "cancelled"):
        began, ended = turn.entries[0]["at"], turn.entries[-1]["at"]
        spoiled = (f for f in faults if f["target"] == "model")
        overlaps = any(fault["start"] < ended and began < fault["end"] for fault in spoiled)
        if not overlaps or turn.outcome.get("error", {}).get("code") != "model_failed":
            yield f"{turn} failed with no fault of the model's: {turn.outcome['message']}"
    for call in turn.calls():
        if call.result.get("is_error") and call.name not in (DELEGATE, "search_sources"):
            yield f"{turn}: {call.name} failed: {call.result['content']}"


def order(record):
    """An agent takes a sender's messages in the order sent, and one turn at a time."""
    for workspace in record.workspaces:
        places = {(turn.agent, turn.id): place for place, turn in enumerate(workspace.turns)}
        taken = defaultdict(list)
        for message in workspace.messages:
            if (key := (message["to"], message["id"])) in places:
                taken[message["sender"], message["to"]].append(places[key])
        for (sender, agent), found in taken.items():
            if found != sorted(found):
                yield f"{agent} took the messages of {sender} out of order"
        for agent, stored in workspace.agents.items():
            runs = [turn for turn, _ in groupby(e.get("turn") for e in stored["journal"]) if turn]
            if len(runs) != len(set(runs)):
                yield f"{workspace.name}/{agent}: something else is in the middle of a turn"


def delegations(record):
    """Each runs once, and its caller gets that run's answer unless it has stopped waiting."""
    for workspace in record.workspaces:
        made = workspace.delegations()
        asked = [(c.arguments["agent_id"], turn.id, c.arguments["message"]) for c, turn, _ in made]
        run = [
            (turn.agent, turn.origin, entry["content"])
            for turn in workspace.turns
            for entry in turn.entries
            if entry.get("request", {}).get("delegated")
        ]
        yield from differences("delegation", asked, run)
        for call, turn, children in made:
            answer = children[0].outcome.get("message") if children else None
            returned = call.result.get("content", "")
            if not call.detached and not (answer and answer.split("\n")[0] in returned):
                yield f"{turn} was given {returned!r}, but its delegate said {answer!r}"


def histories(record):
    """A strict provider would take every request that was made, and every stored journal."""
    parts = [json.loads(part) for part in record.raw["parts"]]
    for call in record.raw["calls"]:
        body = parts[call["fields"]] | {"messages": [parts[n] for n in call["messages"]]}
        check = check_anthropic if call["wire"] == "anthropic" else check_openai
        yield from _refusal(f"request {call['number']} from {call['process']}", check, body)
    for workspace in record.workspaces:
        for agent, stored in workspace.agents.items():
            messages = [e | {"tool_calls": e.get("tool_calls") or None} for e in stored["journal"]]
            yield from _refusal(f"{workspace.name}/{agent}", check_openai, {"messages": messages})


def _refusal(what, check, body):
    try:
        check(body)
    except (AssertionError, LookupError, ValueError) as error:
        yield f"{what}: {error!r}"


def health(record):
    """Faults cost clients only a 503, crash nothing else, and leave no work behind."""
    raw = record.raw
    yield from (f"a client got {error}" for error in raw["errors"] if error["status"] != 503)
    yield from (f"{m['id']} was never accepted" for m in raw["messages"] if not _was_accepted(m))
    yield from (f"work is left in {key}" for key in raw["unfinished"])
    yield from (f"{replica} died by itself" for replica in raw["dead"])
    yield from (f"logged by {line}" for line in raw["logged"])
    for fault in raw["faults"]:
        if fault["kind"] == "term" and fault["exit"] != 0:
            yield f"{fault['process']} ended with {fault['exit']} when asked to stop"

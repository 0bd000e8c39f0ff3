"""The rules that nothing is lost or doubled: what the journals say was done is what exists."""

import json
import re
from collections import defaultdict

from tests.chaos.checker.reading import COORDINATOR, differences
from tests.chaos.checker.turns import WATCH_TURN

RELAY = "message_to_interaction_agent"
DIGEST = "News from the watch"
# A watch also says when its source keeps failing, and when that is over.
REMARK = "The watch "
INCOMPLETE = "My background work was incomplete."


def agents(record):
    for workspace in record.workspaces:
        made = [(name, "") for name in workspace.stored["created"]]
        for turn in workspace.turns_of(COORDINATOR):
            calls = turn.done("create_agent")
            made += [(call.arguments["name"], call.arguments["description"]) for call in calls]
        found = [
            (name, stored["state"].get("description"))
            for name, stored in workspace.agents.items()
            if name != COORDINATOR
        ]
        yield from differences(f"{workspace.name}: agent", made, found)


def files(record):
    """The nth write to a path is its version n, and the readable copy is the last."""
    for workspace in record.workspaces:
        for agent, stored in workspace.agents.items():
            where, written, told = f"{workspace.name}/{agent}", defaultdict(list), []
            for turn in workspace.turns_of(agent):
                for call in turn.done("write_file"):
                    path, content = call.arguments["path"], call.arguments["content"]
                    written[path].append(content)
                    told.append((path, json.loads(call.result["content"])["version"], content))
            versions = [(p, n, text) for p in written for n, text in enumerate(written[p], 1)]
            found = [(v["path"], v["version"], v["content"]) for v in stored["versions"]]
            yield from differences(f"{where}: file version", versions, found)
            yield from differences(f"{where}: receipt of a file version", versions, told)
            latest = [(path, contents[-1]) for path, contents in written.items()]
            yield from differences(f"{where}: readable copy", latest, stored["copies"].items())


def relays(record):
    """Each reaches the interaction agent's history once, in the order of its sender."""
    for workspace in record.workspaces:
        heard = defaultdict(list)
        for line in workspace.heard():
            agent, text = re.fullmatch(r"Agent (\S+) reports: (.*)", line, re.DOTALL).groups()
            if not text.startswith((DIGEST, REMARK)):
                heard[agent].append(_gist(text))
        sent = _relays_sent(workspace)
        for agent in {*sent, *heard}:
            where = f"{workspace.name}/{agent}: relay"
            yield from differences(where, [text for text, _ in sent[agent]], heard[agent])
            # An answer is relayed when its caller stops waiting, which may be after later turns.
            notes = [text for text, kind in sent[agent] if kind == "note"]
            yield from _disorder(where, notes, heard[agent])


def _relays_sent(workspace):
    """By agent, in order: each text, and whether it is a note or the answer to a turn."""
    late = {t.id for call, _, run in workspace.delegations() if call.detached for t in run}
    forwarded = {m["id"] for m in workspace.messages if "reply_to" in m and m["path"] == "/message"}
    sent = defaultdict(list)
    for turn in workspace.turns:
        outcome, own = turn.outcome, sent[turn.agent]
        own += [(call.arguments["message"], "note") for call in turn.done(RELAY)]
        background = turn.request.get("origin", {}).get("channel") == "background"
        if background and (outcome.get("warnings") or outcome.get("error")):
            own.append((INCOMPLETE, "warning"))
        if turn.id in late | forwarded:
            own.append((outcome.get("message"), "late" if turn.id in late else "forwarded"))
    return sent


def _gist(text):
    return INCOMPLETE if text.startswith(INCOMPLETE) else text


def _disorder(what, expected, found):
    """Of the items that came, whatever is between them."""
    came = [item for item in dict.fromkeys(found) if item in expected]
    if came != [item for item in dict.fromkeys(expected) if item in came]:
        yield f"{what}s are out of order: {came}"


def questions(record):
    """A question is open until its answer is accepted, and that answer's turn names it."""
    for workspace in record.workspaces:
        asked = [
            json.loads(call.result["content"])["question_id"]
            for turn in workspace.turns
            for call in turn.done("send_message")
            if call.arguments.get("is_question")
        ]
        closed = [t.request["answers"]["id"] for t in workspace.turns if "answers" in t.request]
        answered = [message["reply_to"] for message in workspace.messages if "reply_to" in message]
        where, still_open = workspace.name, workspace.stored["questions"]
        yield from differences(f"{where}: question", asked, [*still_open, *closed])
        yield from differences(f"{where}: answer", answered, closed)


def events(record):
    """The feed has each event once, in its sender's order, and a listener heard just that."""
    for workspace in record.workspaces:
        where, feed = workspace.name, workspace.stored["feed"]
        own = [event for turn in workspace.turns for event in _events_of(turn)]
        found = [
            (e["kind"], e["agent"], e["turn"], e["text"]) for e in feed if e["kind"] != "relay"
        ]
        yield from differences(f"{where}: event", own, found)
        for agent in workspace.agents:
            yield from _disorder(
                f"{where}/{agent}: event", [e for e in own if e[1] == agent], found
            )
        yield from differences(f"{where}: relay event", *_relay_events(workspace))
        numbered = [event | {"id": number} for number, event in enumerate(feed, 1)]
        if (stream := workspace.stored["stream"]) != numbered:
            yield f"{where}: the {len(stream)} events streamed are not the feed's {len(feed)}"


def _events_of(turn):
    for call in turn.done("send_message"):
        kind = "question" if call.arguments.get("is_question") else "message"
        yield kind, turn.agent, turn.origin, call.arguments["message"]
    if not turn.request.get("delegated"):
        yield "turn", turn.agent, turn.id, turn.outcome.get("message")


def _relay_events(workspace):
    """The relays in the history, and those in the feed. A forwarded answer has a turn event."""
    shown = [(e["agent"], e["text"]) for e in workspace.stored["feed"] if e["kind"] == "relay"]
    for agent, sent in _relays_sent(workspace).items():
        shown += [(agent, text) for text, kind in sent if kind == "forwarded"]
    return workspace.heard(), [f"Agent {agent} reports: {text}" for agent, text in shown]


def watches(record):
    """Each new paper starts one turn of the watcher's, and each such turn has one digest."""
    for workspace in record.workspaces:
        news = [
            re.findall(r"\[PMID:(\d+)\]", entry["content"])
            for turn in workspace.turns
            for entry in turn.entries
            if "request" in entry and turn.id.startswith(WATCH_TURN)
        ]
        papers = [paper for batch in news for paper in batch]
        yield from differences(f"{workspace.name}: paper", workspace.stored["papers"], papers)
        # A digest names only its first few papers, but counts them all.
        counts = re.findall(r"New papers \((\d+)\)", "\n".join(workspace.heard()))
        yield from differences(f"{workspace.name}: digest", map(len, news), map(int, counts))

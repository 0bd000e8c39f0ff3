"""Every rule of the checker can fail: each case spoils a sound record in one way."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.chaos import mutations, plan, sample
from tests.chaos.checker import RULES, violations


@pytest.fixture
def run():
    record = sample.record()
    workspace = record["workspaces"]["w0"]
    parent, child, watcher = workspace["agents"].values()
    parts = {"parent": parent, "child": child, "watcher": watcher, "record": record}
    return SimpleNamespace(**record, **workspace, **parts)


def swap(items, index):
    items[index : index + 2] = items[index + 1], items[index]


def repeat(items, index):
    items.insert(index, items[index])


def fail(run, code, *faults):
    run.parent["results"]["w0-2"] |= {"status": "failed", "error": {"code": code}}
    run.messages[1]["replies"][-1]["body"]["status"] = "failed"
    run.faults += faults


def detach(run):
    run.parent["journal"][3] |= {"is_error": True, "trace": {"pending": [{"turn": "child"}]}}


def delay(run, until, *faults):
    run.child["journal"][-1]["stored"] = until
    run.faults += faults


def fault(target, start, end, kind="pause", **more):
    return {"kind": kind, "target": target, "start": start, "end": end, "process": "p", **more}


STRAY = {"role": "tool", "content": "", "tool_call_id": "none"}
CASES = [
    ("outcomes", "message lost", lambda r: r.messages.append(sample.message("w0-3", "Hi", "Hi"))),
    ("outcomes", "message doubled", lambda r: repeat(r.parent["journal"], 8)),
    ("outcomes", "message from nowhere", lambda r: r.messages.pop(1)),
    ("outcomes", "has 2 answers", lambda r: repeat(r.parent["journal"], 9)),
    ("outcomes", "has 0 answers", lambda r: r.parent["journal"].pop()),
    ("outcomes", "but its outcome is", lambda r: r.child["results"].pop("child")),
    ("outcomes", "were told", lambda r: r.messages[0]["replies"].pop()),
    ("outcomes", "were told", lambda r: r.messages[0]["replies"].reverse()),
    ("outcomes", "were told", lambda r: r.messages[0]["replies"].extend(r.messages[1]["replies"])),
    ("outcomes", "no fault of the model's", lambda r: fail(r, "model_failed")),
    ("outcomes", "no fault of the model's", lambda r: fail(r, "internal", fault("model", 0, 9))),
    ("outcomes", "create_agent failed", lambda r: r.parent["journal"][2].update(is_error=True)),
    ("order", "out of order", lambda r: swap(r.messages, 0)),
    ("order", "in the middle of a turn", lambda r: swap(r.parent["journal"], 4)),
    ("delegations", "delegation doubled", lambda r: repeat(r.child["journal"], 0)),
    ("delegations", "delegation lost", lambda r: r.child["journal"].clear()),
    ("delegations", "was given 'Other'", lambda r: r.parent["journal"][3].update(content="Other")),
    ("histories", "a call has no result", lambda r: r.child["journal"].pop(2)),
    ("histories", "answers no open call", lambda r: r.child["journal"].append(STRAY | {"at": 1})),
    ("histories", "request 0 from late", lambda r: r.parts.insert(1, '{"role": "tool"}')),
    ("histories", "request 1 from heir", lambda r: r.calls[1].update(messages=[])),
    ("health", "a client got", lambda r: r.errors.append({"status": 500})),
    ("health", "never accepted", lambda r: r.messages[0]["replies"].clear()),
    ("health", "work is left", lambda r: r.unfinished.append("ia:outbox:event")),
    ("health", "died by itself", lambda r: r.dead.append("notifier-0")),
    ("health", "logged by", lambda r: r.logged.append("notifier-0: level=error")),
    ("health", "ended with 1", lambda r: r.faults.append(fault("notifier", 0, 1, "term", exit=1))),
    ("agents", "agent lost", lambda r: r.agents.pop("q1")),
    ("agents", "agent from nowhere", lambda r: r.agents.update(q2=sample.agent())),
    ("files", "file version lost", lambda r: r.child["versions"].pop()),
    ("files", "file version doubled", lambda r: repeat(r.child["versions"], 0)),
    ("files", "from nowhere", lambda r: r.child["versions"][0].update(content="late")),
    ("files", "receipt", lambda r: r.child["journal"][3].update(content='{"version": 3}')),
    ("files", "readable copy", lambda r: r.child["copies"].update({"a.txt": "one"})),
    ("relays", "relay lost", lambda r: r.parent["journal"].pop(5)),
    ("relays", "relay doubled", lambda r: repeat(r.parent["journal"], 5)),
    ("relays", "out of order", lambda r: swap(r.parent["journal"], 5)),
    ("relays", "relay lost: Question", detach),
    ("relays", "nowhere", lambda r: r.parent["journal"].append(sample.relay("q1", "Question #0"))),
    ("questions", "question doubled", lambda r: r.questions.append("q")),
    ("questions", "question lost", lambda r: r.child["journal"][-2]["request"].pop("answers")),
    ("questions", "answer from nowhere", lambda r: r.messages[2].pop("reply_to")),
    ("events", "event lost", lambda r: r.feed.pop(1)),
    ("events", "event doubled", lambda r: repeat(r.feed, 1)),
    ("events", "out of order", lambda r: swap(r.feed, 0)),
    ("events", "relay event lost", lambda r: r.feed.pop(2)),
    ("events", "8 events streamed", lambda r: r.stream.pop(3)),
    ("events", "10 events streamed", lambda r: repeat(r.stream, 3)),
    ("watches", "paper lost", lambda r: r.papers.append("8")),
    ("watches", "paper doubled", lambda r: repeat(r.watcher["journal"], 0)),
    ("watches", "digest lost", lambda r: r.parent["journal"].pop(7)),
    ("watches", "digest doubled", lambda r: repeat(r.parent["journal"], 7)),
    ("fencing", "reply #1 was kept", lambda r: r.calls[1].update(process="late")),
    ("resuming", "16.0 s", lambda r: delay(r, 57)),
    ("resuming", "16.0 s", lambda r: delay(r, 57, fault("nats", 45, 50), fault("model", 45, 50))),
    ("resuming", "16.0 s", lambda r: delay(r, 61, fault("redis", 57, 60))),
]


def test_a_sound_record_passes(run):
    assert violations(run.record) == {}


@pytest.mark.parametrize(("rule", "words", "spoil"), CASES)
def test_a_spoiled_record_fails(run, rule, words, spoil):
    spoil(run)
    assert words in "\n".join(violations(run.record)[rule])


def test_every_rule_has_a_case():
    assert {rule for rule, _, _ in CASES} == set(RULES)


def test_a_fault_excuses_what_it_causes(run):
    fail(run, "model_failed", fault("model", 0, 9))
    delay(run, 70, fault("redis", 50, 56))
    assert violations(run.record) == {}


def test_the_checker_imports_none_of_the_product():
    program = "import sys, tests.chaos.checker.figures; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=mutations.ROOT, text=True)
    assert [name for name in loaded.split() if name.startswith("rounds")] == []


@pytest.mark.parametrize("name", mutations.MUTATIONS)
def test_a_mutation_still_fits_the_source(name):
    for edit in mutations.MUTATIONS[name]:
        source = (mutations.ROOT / edit[0]).read_text()
        assert mutations.edited(source, edit) != source


def test_a_seed_decides_the_plan():
    first, again, other = (plan.volleys(plan.Shape(seed)) for seed in (1, 1, 2))
    assert first == again != other

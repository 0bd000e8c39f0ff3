"""A clinician's journey, through HTTP, on real NATS, Redis and files."""

import asyncio
import os
import shutil

import pytest

from tests.support.api import eventually
from tests.support.model import Gate, delegate, say, tool, use
from tests.support.stack import INTERACTION

REAL_MODEL = os.environ.get("TEST_WITH_REAL_LLM", "").lower() == "true"
FINDINGS = "reports/findings.md"
DMD = "Prednisone prolonged walking in Duchenne muscular dystrophy."
CAR_T = "CAR-T therapy brought remission in relapsed lymphoma."


@pytest.fixture
def real_model(configured, monkeypatch):
    """Settings for the developer's own model, if the journey is to run on it."""
    if not REAL_MODEL:
        return {}
    for name in configured.keys() & {"ANTHROPIC_API_KEY", "OPENAI_API_KEY"}:
        monkeypatch.setenv(name, configured[name])
    assert configured.get("ROUNDS_MODEL", "extractive") != "extractive", "Set ROUNDS_MODEL."
    names = ("model", "model_url", "model_key")
    return {name: configured.get(f"ROUNDS_{name.upper()}") for name in names}


def told(request, steps):
    """A real model is free to choose names and paths, so it is told the ones that are checked."""
    return f"{request} ({steps})" if REAL_MODEL else request


def stored(stack):
    root = stack.files / "default"
    return {
        str(p.relative_to(root)): p.read_text() for p in root.glob("memory/**/*") if p.is_file()
    }


def calls_in(history):
    return [call["function"]["name"] for m in history for call in m.get("tool_calls", [])]


@pytest.mark.timeout(3600 if REAL_MODEL else 120)
async def test_journey(stack, model, pubmed, real_model):
    pubmed.add(101, "Prednisone in Duchenne muscular dystrophy", DMD)
    api = await stack.start(**real_model)
    await research(api, stack, model)
    await follow_up(api, model)
    pubmed.articles.clear()
    pubmed.add(202, "CAR-T therapy in lymphoma", CAR_T)
    await second_topic(api, stack, model)
    await relay(api, stack, model)
    # These need a model that makes mistakes on cue.
    api = await stack.restart(model="openai:scripted", model_url=model.url, delegate_timeout=1)
    await mistakes(api, stack, model)
    await api.assert_sound()


async def research(api, stack, model):
    model.script(
        "interaction",
        use(tool("create_agent", name="dmd_research", description="Duchenne muscular dystrophy")),
        use(tool("list_agents")),
        use(delegate("dmd_research", "Research Duchenne muscular dystrophy treatments")),
    )
    model.script(
        "dmd_research",
        use(tool("search_sources", query="Duchenne muscular dystrophy treatment")),
        use(tool("read_source", id="PMID:101")),
        use(tool("write_file", path=FINDINGS, content=f"{DMD} [PMID:101]")),
        say(f"{DMD} [PMID:101]"),
    )
    steps = "create the agent dmd_research, list the agents, then message it"
    turn = await api.ask(told("Research Duchenne muscular dystrophy treatments", steps))

    assert turn["status"] == "done"
    assert [source["id"] for source in turn["sources"]] == ["PMID:101"]
    made = calls_in(await api.history())
    assert {"create_agent", "list_agents", "message_to_research_agent"} <= set(made)
    [(path, report)] = stored(stack).items()
    assert path == "memory/research-agent/dmd_research/reports/findings.md"
    assert "[PMID:101]" in report
    assert await api.get(f"/agents/dmd_research/files/{FINDINGS}") == report


async def follow_up(api, model):
    before = await api.history("dmd_research")
    model.script("interaction", use(delegate("dmd_research", "What does your report say?")))
    model.script("dmd_research", use(tool("read_file", path=FINDINGS)))
    turn = await api.ask(told("What did it find on steroids?", "have it read its report"))

    after = await api.history("dmd_research")
    assert list(await api.agents()) == ["dmd_research"]
    assert after[: len(before)] == before
    assert "read_file" in calls_in(after[len(before) :])
    assert "[PMID:101]" in turn["message"]


async def second_topic(api, stack, model):
    dmd_gate, car_t_gate = Gate(), Gate()
    model.script(
        "interaction",
        use(tool("create_agent", name="CAR T therapy", description="CAR-T cell therapy")),
        use(delegate("car_t_therapy", "Research CAR-T"), delegate("dmd_research", "Your files?")),
    )
    model.script("dmd_research", use(tool("list_files"), gate=dmd_gate))
    model.script(
        "car_t_therapy",
        use(tool("search_sources", query="CAR-T"), gate=car_t_gate),
        use(tool("write_file", path=FINDINGS, content=f"{CAR_T} [PMID:202]")),
    )
    steps = "use a new agent, car_t_therapy; in the same reply, ask dmd_research to list its files"
    turn = await api.begin(told("Research CAR-T therapy", steps))
    if not REAL_MODEL:
        # Both are inside a model call at the same moment.
        await asyncio.gather(dmd_gate.reached.wait(), car_t_gate.reached.wait())
        dmd_gate.open()
        car_t_gate.open()
    await eventually(lambda: has_ended(api, turn), 1800)

    files = stored(stack)
    assert "PMID:202" in files[f"memory/research-agent/car_t_therapy/{FINDINGS}"]
    assert "PMID:202" not in files[f"memory/research-agent/dmd_research/{FINDINGS}"]
    assert "PMID:202" not in str(await api.history("dmd_research"))
    assert "Prednisone" not in str(await api.history("car_t_therapy"))


async def has_ended(api, turn, agent=None):
    return (await api.finish(turn, agent))["status"] != "working"


async def relay(api, stack, model):
    news = "A new trial has opened."
    model.script("dmd_research", use(tool("message_to_interaction_agent", message=news)))
    await stack.stop(INTERACTION)
    request = told("Look for news", f"relay exactly this to the interaction agent: {news}")
    turn = await api.post("/agents/dmd_research/trigger", 202, message=request)
    await eventually(lambda: has_ended(api, turn["id"], "dmd_research"), 1800)
    assert (await api.said("tool", "dmd_research"))[-1] == "Sent."

    await stack.add(INTERACTION)
    assert await eventually(api.relays) == [f"Agent dmd_research reports: {news}"]
    answer = await api.ask("Any updates?")
    if REAL_MODEL:
        assert "trial" in answer["message"]
    else:
        assert f"Agent dmd_research reports: {news}" in model.last_seen("interaction")


async def mistakes(api, stack, model):
    async def error_after(call, agent=None):
        model.script(agent or "interaction", use(call))
        turn = await api.ask("Go on", agent)
        *_, result, _ = await api.history(agent)
        assert result["is_error"]
        # The scripted model repeats what it was told, so this shows that it was told.
        assert (turn["status"], turn["message"]) == ("done", result["content"])
        return result["content"]

    duplicate = tool("create_agent", name="DMD Research", description="Again")
    assert await error_after(duplicate) == "Agent already exists: dmd_research"
    assert "name" in await error_after(tool("create_agent", name="???", description="No name"))
    too_long = tool("create_agent", name="half", description="Made", message="x" * 100_001)
    assert "100,000 characters" in await error_after(too_long)
    assert list(await api.agents()) == ["dmd_research", "car_t_therapy"]
    assert await error_after(delegate("nobody")) == "Agent not found: nobody"

    before = stored(stack)
    for path, rule in [("../other/x.md", "must not contain .."), ("/etc/x", "must be relative")]:
        assert rule in await error_after(tool("write_file", path=path, content="x"), "dmd_research")
    assert stored(stack) == before

    # A file where the store needs a folder fails every write, even root's.
    versions = stack.files / "default/versions/car_t_therapy"
    shutil.rmtree(versions)
    versions.touch()
    failed = await error_after(tool("write_file", path="new.md", content="x"), "car_t_therapy")
    assert failed.startswith("File store error")
    assert stored(stack) == before

    slow = Gate()
    model.script("dmd_research", say("Late answer", gate=slow))
    assert (await error_after(delegate("dmd_research"))).startswith("Timed out after 1 s")
    slow.open()

    async def relayed():
        return "Agent dmd_research reports: Late answer" in await api.relays()

    await eventually(relayed)

"""A message that crashes whatever handles it, each time."""

import asyncio
import json

import pytest

from rounds_research.library import imports
from rounds_research.library.library import Library
from rounds_research.tools.files import WriteFile
from rounds_shared.conversation.context import WITHHELD
from rounds_shared.models.wire import Wire
from tests.support.model import Gate, echo, say, tool, use
from tests.support.stack import INTERACTION, RESEARCH


@pytest.fixture
def choking(monkeypatch):
    """A bug that is met wherever the word is in what the model would be sent."""
    pieces = Wire.pieces

    def choke(wire, view):
        if any("POISON" in seen.entry.content for seen in view):
            raise RuntimeError("a bug")
        return pieces(wire, view)

    monkeypatch.setattr(Wire, "pieces", choke)


async def test_a_message_that_raises_fails_its_own_turn_and_no_later_one(stack, model, choking):
    api = await stack.start()
    await api.ask("Before")
    poisoned, queued = await api.begin("POISON"), await api.begin("After")

    assert (await api.finish(poisoned))["error"]["code"] == "internal_error"
    assert (await api.finish(queued))["message"] == "After"
    api = await stack.restart()
    await api.assert_sound()
    assert WITHHELD in model.last_seen("interaction")
    assert "Before" in model.last_seen("interaction")
    assert "POISON" in await api.said("user")


async def test_so_does_a_retrieved_text_that_raises(api, model, pubmed, choking):
    await api.create("dmd")
    pubmed.add(1, "POISON")
    model.script("dmd", use(tool("search_sources", query="x")))

    assert (await api.ask("Go", "dmd", expect=502))["error"]["code"] == "internal_error"
    await api.assert_sound()


async def test_a_call_that_raises_while_it_is_read_is_answered(api, model, monkeypatch):
    monkeypatch.setattr(WriteFile, "model_validate_json", lambda _: 1 / 0)
    await api.create("dmd")
    model.script("dmd", use(tool("write_file", path="a.md", content="A")))

    assert "write_file failed" in (await api.ask("Go", "dmd"))["message"]
    await api.assert_sound()


async def test_a_message_that_kills_its_worker_fails_alone(stack, model):
    api = await stack.start(without=[INTERACTION], lease_seconds=0.5)
    other, over, asked, deaths = api.workspace("other"), Gate(), asyncio.Event(), 0

    def answer(body):
        """The innocent turn is always in flight when the worker dies, if both may run."""
        if "POISON" in json.dumps(body["messages"]):
            asked.set()
            return say("Never sent", gate=Gate())
        if body["messages"][-1]["content"] == "Innocent" and deaths < 4:
            return say("Never sent", gate=over)
        # Slower than the poison.
        return say("Innocent", gate=slow) if "Innocent" in str(body) else echo(body)

    slow, model.otherwise["interaction"] = Gate(), answer
    worker = await stack.spawn(INTERACTION)
    turns = [await other.begin("Innocent"), await api.begin("POISON"), await api.begin("After")]
    while deaths < 5:
        await asked.wait()
        await asyncio.sleep(0.1)
        worker.kill()
        deaths += 1
        asked.clear()
        # Both leases lapse, so both turns are due when the next worker starts.
        await asyncio.sleep(0.5)
        worker = await stack.spawn(INTERACTION)
        if deaths == 4:
            asyncio.get_running_loop().call_later(1, slow.open)

    assert (await other.finish(turns[0]))["message"] == "Innocent"
    assert "died 5 times" in (await api.finish(turns[1]))["error"]["message"]
    assert (await api.finish(turns[2]))["message"] == "After"
    await api.assert_sound()


async def test_an_import_that_no_replica_lives_through_is_given_up(stack, api, monkeypatch):
    reading = asyncio.Event()

    async def never_ends(*_):
        reading.set()
        await asyncio.Future()

    monkeypatch.setattr(Library, "add", never_ends)
    monkeypatch.setattr(imports, "PROGRESS_SECONDS", 0.05)
    upload = asyncio.create_task(api.upload("A note", expect=500))
    for _ in range(5):
        await reading.wait()
        await stack.stop(RESEARCH)
        reading.clear()
        await stack.add(RESEARCH)

    assert "stopped 5 times" in (await upload)["error"]["message"]

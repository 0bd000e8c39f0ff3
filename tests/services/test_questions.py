"""Messages and questions to the user."""

import re

from tests.support.api import eventually
from tests.support.model import Gate, delegate, say, tool, use


def question(text):
    return use(tool("send_message", message=text, is_question=True))


async def open_questions(api):
    return [question["text"] for question in (await api.get("/questions"))["questions"]]


async def test_messages_arrive_during_the_turn_and_carry_its_channel(api, model):
    await api.create("dmd")
    model.script("interaction", use(tool("send_message", message="One"), delegate("dmd")))
    model.script("dmd", use(tool("send_message", message="Two")), say("End", gate=(gate := Gate())))
    async with api.events() as events:
        turn = await api.begin("Go", channel="ward")
        heard = [*await events.until("message"), *await events.until("message")]
        assert (await api.get(f"/turns/{turn}"))["status"] == "working"
        gate.open()
        heard += await events.until("turn")

    assert {(e["agent"], e["text"]) for e in heard} == {
        ("interaction", "One"),
        ("dmd", "Two"),
        ("interaction", "End"),
    }
    assert {(e["turn"], e["channel"]) for e in heard} == {(turn, "ward")}


async def test_two_questions_survive_a_restart_and_each_takes_its_own_answer_once(stack, model):
    api = await stack.start()
    await api.create("dmd", "cart")
    model.script("interaction", use(delegate("dmd"), delegate("cart")))
    model.script("dmd", question("Which age?"))
    model.script("cart", question("Which cancer?"))
    turn = await api.ask("Go")
    assert turn["status"] == "waiting"
    ids = {q["agent"]: q["id"] for q in turn["questions"]}
    api = await stack.restart()
    assert sorted(await open_questions(api)) == ["Which age?", "Which cancer?"]

    second = await api.ask("Lymphoma", reply_to=ids["cart"], id="second")
    assert (second["agent"], second["status"]) == ("cart", "done")
    assert "Which cancer?" in model.last_seen("cart")
    assert await open_questions(api) == ["Which age?"]
    assert await api.ask("Lymphoma", reply_to=ids["cart"], id="second") == second
    assert await api.get("/turns/second") == await api.post("/turns/second/cancel") == second
    await api.ask("Other text", id="second", expect=409)
    await api.ask("Boys", reply_to=ids["dmd"], id=turn["id"], expect=409)

    await api.ask("Boys", reply_to=ids["dmd"])
    again = await api.ask("Girls", reply_to=ids["dmd"], expect=409)
    assert again["error"]["code"] == "already_answered"
    for unknown in ("dmd.nothing", "interaction.nothing", "nobody.1", "No such thing", "."):
        await api.ask("Boys", reply_to=unknown, expect=404)
    assert await api.said("user", "dmd") == ["Look into it", "Boys"]
    assert await open_questions(api) == []

    async def both_relayed():
        return len(await api.relays()) == 2

    await eventually(both_relayed)
    await api.assert_sound()


async def test_the_interaction_agent_sees_open_questions_and_passes_an_answer_on(api, model):
    await api.create("dmd")
    model.script("dmd", question("Which age?"))
    [asked] = (await api.ask("Go", "dmd"))["questions"]
    model.script("interaction", use(delegate("dmd", "Boys", reply_to=asked["id"])))

    assert (await api.ask("Boys, please"))["status"] == "done"
    assert f"id {asked['id']}, asked by dmd: Which age?" in model.last_seen("interaction")
    assert await open_questions(api) == []


async def test_the_interaction_agents_own_question_is_closed_by_either_kind_of_reply(api, model):
    for by_id in (True, False):
        model.script("interaction", question("Which topic?"))
        turn = await api.ask("Go")
        assert (turn["status"], turn["message"]) == ("waiting", "Which topic?")
        await api.ask("Duchenne", reply_to=turn["questions"][0]["id"] if by_id else None)
        assert await open_questions(api) == []


async def test_a_trigger_closes_no_question(api, model):
    await api.create("dmd")
    model.script("dmd", question("Which age?"))
    await api.ask("Go", "dmd")
    turn = await api.post("/agents/dmd/trigger", 202, message="Look for news")

    assert (await api.finish(turn["id"], "dmd"))["status"] == "done"
    assert await open_questions(api) == ["Which age?"]


async def test_a_model_cannot_answer_in_the_users_place(api, model):
    await api.create("dmd")
    model.script("dmd", question("Which age?"))

    def answer_it(body):
        asked = re.search(r"question id (\S+)\)", body["messages"][-1]["content"])[1]
        return use(delegate("dmd", "Boys", reply_to=asked), delegate("dmd", "Boys, I guess"))

    model.script("interaction", use(delegate("dmd")), answer_it)
    [asked] = (await api.ask("Go"))["questions"]

    assert (await api.said("tool"))[1].endswith("Send it without reply_to.")
    assert await open_questions(api) == ["Which age?"]
    assert (await api.ask("Girls", reply_to=asked["id"]))["status"] == "done"

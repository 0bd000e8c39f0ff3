"""Notifications and SmartHole."""

import asyncio
import email.policy
from contextlib import closing

import pytest
from aiohttp import web
from aiosmtpd.smtp import SMTP

from rounds_notifier import courier, notifications, smarthole
from rounds_shared.settings import SetupError
from tests.support.api import eventually
from tests.support.loopback import serving
from tests.support.model import Gate, delegate, say, tool, use
from tests.support.smarthole import SmartHole
from tests.support.stack import NOTIFIER


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    for module, name in [
        (courier, "FIRST_PAUSE"),
        (smarthole, "FIRST_PAUSE"),
        (smarthole, "GAP_SECONDS"),
    ]:
        monkeypatch.setattr(module, name, 0.05)


class Hook:
    def __init__(self):
        self.got, self.status, self.gate = asyncio.Queue(), 200, None

    async def handle(self, request):
        if self.gate:
            await self.gate.hold()
        if self.status == 200:
            self.got.put_nowait((await request.json())["message"])
        return web.Response(status=self.status)


@pytest.fixture
async def hook():
    served = Hook()
    async with serving(served.handle) as url:
        served.url = url.replace("http", "json") + "/secret-token"
        yield served


@pytest.fixture
async def mailbox():
    class Mailbox(asyncio.Queue):
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            self.put_nowait(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    box, loop = Mailbox(), asyncio.get_running_loop()
    with closing(
        await loop.create_server(lambda: SMTP(box, hostname="test"), "127.0.0.1")
    ) as server:
        port = server.sockets[0].getsockname()[1]
        box.url = (
            f"mailto://127.0.0.1:{port}?from=rounds@example.org&to=a@example.org,b@example.org"
        )
        yield box


async def relay(api, model, *texts):
    model.script("dmd", use(*(tool("message_to_interaction_agent", message=t) for t in texts)))
    await api.ask("Go", "dmd")


async def test_a_channel_that_is_down_catches_up_in_order_and_delays_no_other(
    stack, model, hook, mailbox, capsys, caplog
):
    hook.status = 500
    api = await stack.start(notify_urls=f"{hook.url},default:high={mailbox.url} ward={mailbox.url}")
    await stack.add(NOTIFIER)
    await api.create("dmd")
    await relay(api, model, "One", "Two")
    await eventually(api.relays)
    asked = "Is p<0.05 <b>enough</b>?\nBcc: c@example.org"
    model.script("interaction", use(tool("send_message", message=asked, is_question=True)))
    await api.ask("Go")

    mail = await mailbox.get()
    assert (mail["Subject"], mail["Bcc"]) == ("Rounds (default): interaction has a question", None)
    assert mail.get_content_type() == "text/plain"
    assert mail.get_content().splitlines() == asked.splitlines()

    async def failing():
        return [c for c in (await api.get("/channels"))["channels"] if c["error"]]

    [state] = await eventually(failing)
    assert state["name"].startswith("json-")
    hook.status = 200
    assert [(await hook.got.get()).split()[0] for _ in range(3)] == ["One", "Two", "Is"]
    assert "secret-token" not in f"{state} {capsys.readouterr()} {caplog.text}"


async def test_only_long_work_is_announced(stack, hook, monkeypatch):
    api = await stack.start(notify_urls=hook.url)
    async with api.events() as events:
        await api.ask("Short")
        await events.until("turn")

    async def caught_up():
        return (await api.get("/channels"))["channels"][0]["behind"] == 0

    await eventually(caught_up)
    monkeypatch.setattr(notifications, "LONG_WORK_SECONDS", 0)
    await api.ask("Long")
    assert await hook.got.get() == "Long"


async def test_a_notifier_killed_during_a_delivery_loses_nothing(stack, model, hook):
    api = await stack.start(without=[NOTIFIER], notify_urls=hook.url, lease_seconds=1)
    doomed = await stack.spawn(NOTIFIER)
    await api.create("dmd")
    hook.gate = Gate()
    await relay(api, model, "One", "Two")
    await hook.gate.reached.wait()
    doomed.kill()
    hook.gate = None
    await stack.add(NOTIFIER)
    assert [await hook.got.get() for _ in range(2)] == ["One", "Two"]


@pytest.mark.parametrize("entry", ["nonsense", "nosuch://secret", "ward:loud=json://secret"])
def test_a_bad_url_is_refused_without_being_shown(entry):
    with pytest.raises(SetupError, match="entry 2 is not") as refusal:
        notifications.configured(f"json://127.0.0.1 {entry}")
    assert "secret" not in str(refusal.value)


async def test_a_conversation_through_smarthole(stack, model):
    app = SmartHole()
    app.refuse = 1
    async with serving(app.handle) as url:
        api = await stack.start(smarthole_url=url.replace("http", "ws"))
        await stack.add(NOTIFIER)
        await eventually(app.connected)
        await api.create("dmd")
        await api.ask("Direct, so not for SmartHole")
        model.script(
            "interaction", use(tool("send_message", message="p<0.05 if age>65"), delegate("dmd"))
        )
        asks = tool("send_message", message="Which age?", is_question=True)
        model.script("dmd", use(asks, gate=(gate := Gate())), say("End", gate=(last := Gate())))
        model.script("interaction", say("Which age?"))
        await app.send("m1", "Research DMD")
        assert await app.next() == ("m1", "ack", {})
        assert (await app.next())[2]["body"] == "p less than 0.05 if age greater than 65"
        gate.open()
        _, _, question = await app.next()
        assert (question["body"], question["priority"]) == ("Which age?", "high")

        for _ in range(2):
            await app.send("m2", "Boys")
            assert await app.next() == ("m2", "ack", {})
        await app.send("m3", " ")
        assert (await app.next())[:2] == ("m3", "reject")
        app.refuse = 2
        await app.sockets[0].close()
        last.open()
        message, _, answer = await app.next()
        assert (message, answer["body"], answer["priority"]) == ("m2", "End", "normal")
        assert await api.said("user", "dmd") == ["Look into it", "Boys"]
        assert app.faults == []

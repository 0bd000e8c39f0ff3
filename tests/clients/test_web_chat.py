"""The web chat, in real Chromium."""

import asyncio
import json
import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.ao import PROCESS, tags
from tests.support.api import eventually
from tests.support.keys import KEYS, WARD
from tests.support.model import Gate, delegate, say, tool, use
from tests.support.stack import GATEWAY, INTERACTION

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no browser: install chromium")
expect.set_options(timeout=30_000)

PAPER = {"pmid": 1, "title": "A <i>trial</i>", "abstract": "It was short. It had 120 boys."}
# The browser's own services must reach no other host.
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture
async def page(api):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=[OFFLINE])
        page, faults = await browser.new_page(), []
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(api.url) or faults.append(sent.url))
        await page.goto(api.url)
        yield page
        await browser.close()
    assert faults == []


async def send(page, text):
    await page.get_by_label("Message").fill(text)
    await page.keyboard.press("Enter")


async def test_the_api_reference_needs_no_other_site(api, page):
    await page.goto(f"{api.url}/docs")
    await page.get_by_text("Read Metrics").click()
    await expect(page.get_by_text("This process's, for Prometheus.")).to_be_visible()


async def test_from_an_import_to_a_checked_report(api, page, model, tmp_path):
    await expect(page.get_by_text("What would you like researched?")).to_be_visible()
    (tmp_path / "a.jsonl").write_text(json.dumps(PAPER))
    await page.locator("#files").set_input_files(tmp_path / "a.jsonl")
    await expect(page.get_by_text("a.jsonl: 1 added")).to_be_visible()
    await api.create("dmd")
    hostile = "<img src=x onerror=alert(1)> ![a](http://127.0.0.1:9/a) [b](javascript:alert(1))"
    answer = f"It had 120 boys. [PMID:1]\n\nIt had 210 boys. [PMID:1]\n\n{hostile}"
    writes = [
        tool("write_file", path="a.md", content=text)
        for text in ("One", "One\n\nIt was short. [PMID:1]")
    ]
    model.script("dmd", use(*writes), say("Done"))
    model.script("interaction", use(delegate("dmd")), say(answer), say(answer))
    await send(page, "Go")

    await expect(page.locator(".said.turn .failure")).to_contain_text("has 120 where this has 210")
    await expect(page.locator(".cite")).to_have_text(
        ["PMID:1 · quoted", "PMID:1 · ⚠ does not match"]
    )
    await expect(page.locator("#log :is(img, a, script)")).to_have_count(0)
    await page.locator(".cite").first.click()
    await expect(page.locator("#source h2")).to_have_text(PAPER["title"])
    await expect(page.locator("#source mark")).to_have_text("It had 120 boys")
    await page.keyboard.press("Escape")

    await expect(page.get_by_text("Idle · 20 tokens")).to_be_visible()
    await page.get_by_role("button", name="a.md").click()
    await page.get_by_text("What changed").click()
    await expect(page.locator("#report ins").first).to_have_text("Added: It was short. [PMID:1]")
    await expect(page.locator("#report .cite").first).to_have_text("PMID:1 · quoted")
    await page.get_by_label("Version").select_option("1")
    await expect(page.locator("#report .text")).to_have_text("One")


async def test_a_reload_or_an_outage_loses_and_repeats_nothing(api, page, model, stack):
    await api.create("dmd")
    model.script("interaction", use(delegate("dmd")), say("Which age?"))
    asks = tool("send_message", message="Which age?", is_question=True)
    model.script(
        "dmd", use(tool("send_message", message="Early")), use(asks, gate=(gate := Gate()))
    )
    await send(page, "Go")
    await expect(page.get_by_text("Early")).to_be_visible()
    await page.reload()
    await expect(page.get_by_role("button", name="Stop")).to_be_visible()
    gate.open()
    await page.get_by_label("Answer for dmd").fill("Boys")

    await stack.stop(GATEWAY)
    await expect(page.get_by_text("Not connected")).to_be_visible()
    model.script("dmd", say("Thanks"))
    await page.get_by_label("Answer for dmd").press("Enter")
    await stack.add(GATEWAY, port=int(api.url.rpartition(":")[2]))
    for _ in range(2):
        await expect(page.locator(".said .text, .said.user")).to_have_text(
            ["Go", "Early", "Which age?", "Boys", "Thanks"]
        )
        await page.reload()
    assert await api.said("user", "dmd") == ["Look into it", "Boys"]

    model.script("interaction", say("Never sent", gate=(gate := Gate())))
    await send(page, "Slow")
    await gate.reached.wait()
    await page.get_by_role("button", name="Stop").click()
    await expect(page.get_by_text("This turn was cancelled.")).to_be_visible()


async def test_an_approval_shows_exactly_what_it_sends(api, page, model, stack, network):
    await stack.stop(INTERACTION)
    await stack.add(INTERACTION, ao_tools=True)
    write = tool("sendAOMessage", processId=PROCESS, tags=tags(Action="a\u202eb"))
    model.script("interaction", use(write), say("I have asked."))
    await send(page, "Record it")
    await expect(page.locator("#waiting pre")).to_contain_text(r"a\u202eb")
    assert network.ran == []

    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator("#waiting pre")).to_have_count(0)
    await eventually(lambda: asyncio.sleep(0, network.ran))
    assert [item.target for item in network.ran] == [PROCESS]


async def test_with_keys_it_asks_for_one_and_then_works(api, stack, page, model):
    ward = api.workspace("ward")
    await ward.create("dmd")
    model.script("dmd", use(tool("write_file", path="report.md", content="Findings")), say("Done"))
    await ward.ask("Write", "dmd")
    await stack.stop(GATEWAY)
    await stack.add(GATEWAY, port=api.url.rpartition(":")[2], api_keys=KEYS)

    await page.get_by_label("Key").fill("guess")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("This key is not known.")).to_be_visible()
    await page.get_by_label("Key").fill(WARD)
    await page.keyboard.press("Enter")
    await expect(page.locator("#refusal")).to_contain_text("but for: ward")
    await page.get_by_label("Workspace").fill("ward")
    await page.keyboard.press("Enter")

    await page.get_by_role("button", name="report.md").first.click()
    async with page.expect_download() as saving:
        await page.get_by_role("button", name="Download").click()
    assert "Findings" in (await (await saving.value).path()).read_text()
    await page.keyboard.press("Escape")
    model.script("interaction", say("Welcome in"))
    await send(page, "Hello")
    await expect(page.get_by_text("Welcome in")).to_be_visible()

    # At the rate limit a message is held, and an idle agent's files cost no request.
    asked = []
    page.on("request", lambda sent: asked.append(sent.url.rpartition("/")[2]))
    limited = {"error": {"code": "rate_limited", "message": "Wait 1 s."}}
    await page.route("**/message", lambda route: route.fulfill(status=429, json=limited), times=1)
    model.script("interaction", say("Held, then heard"))
    await send(page, "Again")
    await expect(page.get_by_text("Wait 1 s.")).to_be_visible()
    await expect(page.get_by_text("Held, then heard")).to_be_visible()
    await eventually(lambda: asyncio.sleep(0, "agents" in asked))
    assert "files" not in asked

"""`rounds watch` and `rounds status`, against a running gateway."""

from aiohttp import web

from tests.support.api import eventually
from tests.support.model import tool, use


async def test_a_watch_is_added_run_shown_and_removed(stack, rounds, pubmed):
    rounds.settings["url"] = (await stack.start()).url
    assert "No watches" in (await rounds("watch")).out
    added = await rounds(
        "watch", "add", "gout", "--cron", "daily", "--timezone", "UTC", "--phase", 3
    )
    assert "gout: gout\n  In pubmed; only PHASE3\n  Schedule: 0 8 * * * (UTC)" in added.out
    watch = added.out.split()[0]

    pubmed.add(1, "Wanted")
    pubmed.add(2, "Unwanted")
    await rounds("watch", "ignore", "PMID:2")
    assert (await rounds("watch", "run", watch)).out.endswith(
        "New papers (1):\n- Wanted [PMID:1]\n"
    )
    pubmed.upcoming.append(web.Response(status=403))
    assert "PubMed could not be checked" in (await rounds("watch", "run", watch, code=1)).err
    assert "FAILING" in (await rounds("watch", "list", code=1)).out
    await rounds("watch", "remove", watch)
    assert "Watch not found" in (await rounds("watch", "run", watch, code=1)).err


async def test_the_workspace_is_named_before_the_verb_or_after_it(api, rounds):
    rounds.settings["url"] = api.url
    watch = (await rounds("watch", "-w", "team", "add", "gout")).out.split()[0]
    assert "No watches" in (await rounds("watch", "list")).out
    assert watch in (await rounds("watch", "list", "-w", "team")).out
    await rounds("watch", "-w", "team", "remove", watch)
    assert (await api.workspace("team").get("/watches"))["watches"] == []


async def test_status_shows_what_cannot_be_delivered(stack, rounds, model):
    assert "not running" in (await rounds("status", code=3)).out
    api = await stack.start(notify_urls="json://127.0.0.1:9/secret")
    rounds.settings["url"] = api.url
    model.script("interaction", use(tool("send_message", message="Which?", is_question=True)))
    await api.ask("Go")

    async def failing():
        return (await api.get("/channels"))["channels"][0]["error"]

    await eventually(failing)
    out = (await rounds("status", code=1)).out
    assert ("): Which?" in out, "FAILING since" in out, "secret" in out) == (True, True, False)

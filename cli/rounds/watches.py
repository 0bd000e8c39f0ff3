"""What `rounds watch` does. Each action returns its exit code."""

from datetime import datetime
from typing import Any

from rounds import screen
from rounds.client import Client
from rounds_contracts.base import agent_id
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.watches import RunResult, Watch, Watches, WatchSpec


async def show(client: Client) -> int:
    watches = await _all(client)
    screen.say(
        "\n\n".join(map(_described, watches)) or "No watches. Add one: rounds watch add QUERY"
    )
    return int(any(watch.failures or watch.overdue for watch in watches))


async def add(client: Client, agent: str | None, given: dict[str, Any]) -> int:
    spec, agents = WatchSpec(**given), await client.agent_ids()
    if agent is None and len(agents) > 1:
        raise RoundsError(Code.INVALID_REQUEST, f"Name an agent with --agent: {', '.join(agents)}.")
    name = agent or (agents[0] if agents else spec.query[:40])
    if agent_id(name) not in agents:
        await client.request(
            "POST", "/agents", json={"name": name, "description": spec.query[:2000]}
        )
    path = f"/agents/{agent_id(name)}/watches"
    watch = Watch.model_validate(await client.request("POST", path, json=spec.model_dump()))
    screen.note("Running it once, to learn what exists…")
    code = await _run(client, watch, quiet=True)
    [now] = (w for w in await _all(client) if (w.agent, w.id) == (watch.agent, watch.id))
    screen.say(_described(now))
    return code


async def run(client: Client, name: str) -> int:
    return max([await _run(client, watch, quiet=False) for watch in await _named(client, name)])


async def remove(client: Client, name: str) -> int:
    for watch in await _named(client, name):
        await client.request("DELETE", _path(watch))
        screen.say(f"{watch.agent} no longer watches {watch.query}.")
    return 0


async def ignore(client: Client, agent: str | None, ids: list[str]) -> int:
    agents = [agent_id(agent)] if agent else sorted({watch.agent for watch in await _all(client)})
    if not agents:
        raise RoundsError(Code.NOT_FOUND, "There are no watches.")
    for name in agents:
        await client.request("POST", f"/agents/{name}/ignored", json={"ids": ids})
    screen.say(f"Ignored by {', '.join(agents)}.")
    return 0


async def _run(client: Client, watch: Watch, *, quiet: bool) -> int:
    result = RunResult.model_validate(await client.request("POST", f"{_path(watch)}/run"))
    if result.digest or not (quiet or result.failed):
        screen.say(result.digest or "Nothing new.")
    if result.failed:
        screen.error(" ".join(result.warnings))
    return int(bool(result.failed))


async def _all(client: Client) -> list[Watch]:
    return Watches.model_validate(await client.request("GET", "/watches")).watches


async def _named(client: Client, name: str) -> list[Watch]:
    """Two agents' watches have one id if they are the same search."""
    if found := [watch for watch in await _all(client) if watch.id == name]:
        return found
    raise RoundsError.not_found("Watch", name)


def _path(watch: Watch) -> str:
    return f"/agents/{watch.agent}/watches/{watch.id}"


def _described(watch: Watch) -> str:
    narrowing = [*watch.phases, *watch.statuses, *watch.age_groups, *watch.countries]
    state = f"FAILING ({watch.failures} in a row)" if watch.failures else "OVERDUE" * watch.overdue
    lines = [
        f"{watch.id}  {watch.agent}: {watch.query}  {state}".rstrip(),
        f"In {', '.join(watch.sources or [])}" + f"; only {', '.join(narrowing)}" * bool(narrowing),
        f"Schedule: {watch.cron} ({watch.timezone})",
        f"Last success: {_local(watch.last_success)}. Next run: {_local(watch.next_run)}.",
    ]
    return "\n  ".join([*lines, *watch.warnings])


def _local(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M %Z}" if time else "never"

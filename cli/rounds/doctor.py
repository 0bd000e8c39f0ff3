"""`rounds doctor`: tries the services, the model and each source, and says how to mend each."""

from rounds import screen
from rounds.client import Client
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.records import SOURCE_NAMES, Search
from rounds_shared.models import open_model
from rounds_shared.models.extractive import say
from rounds_shared.retry import OutsideError
from rounds_shared.settings import Settings, SetupError

# Its own workspace, so that the trial search enters no user's ledger.
WORKSPACE = "doctor"


async def doctor(client: Client, settings: Settings) -> int:
    findings = [await _services(client), await _model(settings), *await _sources(client)]
    for name, fault in findings:
        screen.say(f"FAILED  {name}: {fault}" if fault else f"ok      {name}")
    return int(any(fault for _, fault in findings))


async def _services(client: Client) -> tuple[str, str]:
    name = "NATS, Redis and the services"
    try:
        await client.ready()
    except RoundsError as error:
        return name, f"{error} Read `rounds logs`, then restart with `rounds down`."
    return name, ""


async def _model(settings: Settings) -> tuple[str, str]:
    name = f"The model, {settings.model}"
    if settings.url:
        name += " (as set here: the gateway's may differ)"
    try:
        async with open_model(settings, lambda _: say("")) as model:
            await model.summarise("user: Hello")
    except (OutsideError, SetupError) as error:
        return (
            name,
            f"{str(error).rstrip('.')}. Check ROUNDS_MODEL, ROUNDS_MODEL_URL and ROUNDS_MODEL_KEY.",
        )
    return name, ""


async def _sources(client: Client) -> list[tuple[str, str]]:
    try:
        results = await client.search(Search(workspace=WORKSPACE, query="aspirin", limit=1))
    except RoundsError as error:
        advice = " Name one of those with --workspace." if error.code == Code.FORBIDDEN else ""
        if error.problem.type == "server_error":
            advice = " Read `rounds logs`."
        return [("The sources", f"{error}{advice}")]
    findings = []
    for source in results.searched:
        name = SOURCE_NAMES[source.source]
        why = " ".join(w for w in results.warnings if w.lower().startswith(name.lower()))
        advice = (
            f"Check the network and HTTPS_PROXY, or leave {source.source} out of ROUNDS_SOURCES."
        )
        findings.append((name, f"{why} {advice}" if source.status == "failed" else ""))
    return findings

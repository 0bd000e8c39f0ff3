"""The agents' AO tools. A read runs at once; a write only asks for a person's approval."""

from typing import Any

from rounds_contracts import ao
from rounds_contracts.events import Event
from rounds_shared.ao import replies
from rounds_shared.ao.approvals import describe
from rounds_shared.ao.client import PATIENCE_SECONDS, AoClient
from rounds_shared.bus import Bus
from rounds_shared.runtime import changes
from rounds_shared.runtime.tools import Arguments, Call, Outcome, Tool, as_json
from rounds_shared.settings import Settings

WAITING = (
    "Nothing has been sent. Tell the user that `rounds ao approvals` shows what waits for them. "
    "The outcome will come as a later message. Do not repeat this call."
)


class SendMessage(Arguments, ao.Send):
    """Ask the user to approve a message to an AO process. It would be public and permanent, so
    put nothing private in it. The outcome comes as a later message."""


class EvalProcess(Arguments, ao.Eval):
    """Ask the user to approve running Lua code in an AO process of ours. The code would be
    public and permanent. The outcome comes as a later message."""


class SpawnProcess(Arguments, ao.Spawn):
    """Ask the user to approve making an empty AO process. Its id comes as a later message."""


class ReadProcess(Arguments, ao.DryRun):
    """Ask an AO process what it would reply to these tags. Nothing is changed."""


class ReadResult(Arguments, ao.ReadResult):
    """Read the result of an AO message that was already sent."""


class QueryMessages(Arguments, ao.FindMessages):
    """List AO messages, the newest first."""


def ao_tools(settings: Settings, bus: Bus) -> list[Tool[Any]]:
    """None unless the operator has turned them on."""
    client = AoClient(bus)

    async def propose(arguments: SendMessage | EvalProcess | SpawnProcess, call: Call) -> Outcome:
        agent, origin = call.agent.address.agent, call.origin
        wanted = ao.Propose(
            workspace=call.workspace,
            agent=agent,
            key=call.key,
            turn=origin.turn,
            write=arguments.write(),
        )
        approval = await bus.insist(ao.PROPOSE, wanted, PATIENCE_SECONDS)
        event = Event(
            kind="approval",
            agent=agent,
            turn=origin.turn,
            channel=origin.channel,
            text=describe(approval, call.workspace),
            approval_id=approval.id,
        )
        told = {"approval_id": approval.id, "status": "waiting for approval", "note": WAITING}
        return Outcome(as_json(told), changes=[changes.post(event)])

    async def read(arguments: ReadProcess, _: Call) -> Outcome:
        return _outcome(await client.dry_run(arguments))

    async def result(arguments: ReadResult, _: Call) -> Outcome:
        return _outcome(await client.result(arguments))

    async def query(arguments: QueryMessages, _: Call) -> Outcome:
        return _outcome(_without_keys(await client.messages(arguments)))

    tools: list[Tool[Any]] = [
        Tool("sendAOMessage", SendMessage, propose),
        Tool("evalProcess", EvalProcess, propose),
        Tool("spawnProcess", SpawnProcess, propose),
        Tool("readAOProcess", ReadProcess, read),
        Tool("readAOResult", ReadResult, result),
        Tool("queryAOProcessMessages", QueryMessages, query),
    ]
    return tools if settings.ao_tools else []


def _outcome(reply: replies.Reply) -> Outcome:
    return Outcome(replies.for_model(reply), is_error=not reply["success"])


def _without_keys(reply: replies.Reply) -> replies.Reply:
    """A signature and a public key would cost a thousand tokens for each message."""
    for transaction in reply.get("result", {}).get("transactions", []):
        transaction.pop("signature", None)
        (transaction.get("owner") or {}).pop("key", None)
    return reply

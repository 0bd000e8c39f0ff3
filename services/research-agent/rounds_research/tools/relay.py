"""The tool with which a research agent reports unasked."""

from rounds_contracts.base import Text
from rounds_contracts.letters import Relay
from rounds_research.evidence import Evidence
from rounds_shared.runtime import changes
from rounds_shared.runtime.send_message import receipt
from rounds_shared.runtime.tools import Arguments, Call, Outcome, Tool


class MessageToInteractionAgent(Arguments):
    """Report something that nobody is waiting for, such as a finding from background work. It
    is delivered even if the interaction agent is away, and gets no reply."""

    message: Text


def relay_tool(evidence: Evidence) -> Tool[MessageToInteractionAgent]:
    async def run(arguments: MessageToInteractionAgent, call: Call) -> Outcome:
        reviewed = await evidence.review(call.workspace, arguments.message)
        relay = Relay(origin=call.origin, note=reviewed.text)
        return Outcome(receipt(reviewed), changes=[changes.post(relay)])

    return Tool("message_to_interaction_agent", MessageToInteractionAgent, run)

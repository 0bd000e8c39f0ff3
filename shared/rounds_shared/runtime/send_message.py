"""The tool with which either kind of agent speaks to the user during a turn."""

from pydantic import Field

from rounds_contracts.base import Text
from rounds_contracts.checks import Reviewed
from rounds_contracts.turns import Question, Trace
from rounds_shared.runtime import changes
from rounds_shared.runtime.revision import Reviewer, listed
from rounds_shared.runtime.tools import Arguments, Call, Outcome, Tool, as_json


class SendMessage(Arguments):
    """Send the user a message right now, without ending your turn: progress, or an early
    finding. A question ends your turn, and the answer comes as a later message."""

    message: Text
    is_question: bool = Field(False, description="True if you cannot go on without an answer")


def receipt(reviewed: Reviewed) -> str:
    if not reviewed.failures:
        return "Sent."
    return f"Sent, with these claims marked as failing their check:\n{listed(reviewed.failures)}"


def send_message_tool(review: Reviewer) -> Tool[SendMessage]:
    async def run(arguments: SendMessage, call: Call) -> Outcome:
        reviewed = await review(call.workspace, arguments.message)
        text = reviewed.text
        if not arguments.is_question:
            return Outcome(receipt(reviewed), changes=[changes.post(call.event("message", text))])
        agent = call.agent.address.agent
        name = f"{agent}.{call.agent.incarnation[:6]}-{call.position}-{call.index}"
        question = Question(id=name, agent=agent, text=text)
        return Outcome(
            as_json({"question_id": name, "status": "waiting for the user"}),
            trace=Trace(questions=[question]),
            changes=[changes.ask(question), changes.post(call.event("question", text, name))],
        )

    return Tool("send_message", SendMessage, run)

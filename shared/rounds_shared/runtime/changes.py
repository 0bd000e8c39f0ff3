"""Effects that are stored in the same script as a journal entry, and so happen exactly once."""

import math
from datetime import datetime
from typing import NamedTuple

from rounds_contracts.base import Frozen
from rounds_contracts.events import Event
from rounds_contracts.letters import Control, Relay
from rounds_contracts.turns import Question, SendMessage, ToolCall, Turn
from rounds_shared.conversation.entries import ToolEntry, dump, opening

UNANSWERED = "Unanswered: another message came before the client sent this result."


class Change(NamedTuple):
    kind: str
    name: str = ""
    value: str = ""


_ROUTES = {Event: "event", Relay: "relay", Control: "control"}


def post(letter: Event | Relay | Control) -> Change:
    return Change("post", _ROUTES[type(letter)], letter.model_dump_json(exclude_none=True))


def put(table: str, field: str, value: Frozen) -> Change:
    return Change("put", f"{table} {field}", value.model_dump_json())


def drop(table: str, field: str) -> Change:
    """Like `alarm` and `queue`, only for `Store.amend`."""
    return Change("drop", f"{table} {field}")


def alarm(name: str, at: datetime | None) -> Change:
    """The role's `on_alarm` is called from then on, until the alarm is moved or removed."""
    return Change("alarm", name, str(math.ceil(at.timestamp() * 1000)) if at else "")


def queue(message: SendMessage) -> Change:
    return Change("queue", message.id, dump(opening(message, [])[-1]))


def ask(question: Question) -> Change:
    return Change("ask", question.id, question.model_dump_json())


def settle(question: Question) -> Change:
    return Change("settle", question.id)


def on_cancel(control: Control) -> Change:
    """To be posted if the turn is cancelled."""
    return Change("on_cancel", value=control.model_dump_json(exclude_none=True))


def owe(call: ToolCall, turn: str) -> Change:
    """The client owes this call's result. Any other message closes the call first."""
    stand_in = ToolEntry(content=UNANSWERED, turn=turn, tool_call_id=call.id, is_error=True)
    return Change("owe", call.id, dump(stand_in))


def rebase(position: int) -> Change:
    """No worker will need the journal before this position again."""
    return Change("rebase", value=str(position))


def finish(turn: Turn) -> Change:
    return Change("finish", str(turn.tokens), turn.model_dump_json(exclude_defaults=True))

"""Every NATS subject, with the messages that travel on it."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from rounds_contracts import agents, checks, events, letters, records, turns
from rounds_contracts.base import Frozen
from rounds_contracts.errors import Problem

Request = TypeVar("Request", bound=Frozen)
Result = TypeVar("Result", bound=Frozen)

GATEWAY = "tool-gateway"
INTERACTION = "interaction-agent"
RESEARCH = "research-agent"
NOTIFIER = "notifier"
AO = "ao-messenger"  # Its subjects are in ao.py.


class Nothing(Frozen):
    pass


class Reply(Frozen, Generic[Result]):
    """A failure is a reply too, so that no caller is left to time out."""

    result: Result | None = None
    error: Problem | None = None


@dataclass(frozen=True)
class Query(Generic[Request, Result]):
    """Request and reply. One replica of the service answers."""

    service: str
    verb: str
    request: type[Request]
    result: type[Result]

    @property
    def subject(self) -> str:
        return f"rounds.v1.{self.service}.{self.verb}"


@dataclass(frozen=True)
class Topic(Generic[Request]):
    """A publish. Nobody replies."""

    subject: str
    message: type[Request]


class AgentQueries:
    """What both agent services answer."""

    def __init__(self, service: str) -> None:
        self.message = Query(service, "message", turns.SendMessage, turns.Turn)
        self.turn = Query(service, "turn", turns.AwaitTurn, turns.Turn)
        self.cancel = Query(service, "cancel", turns.TurnRef, turns.Turn)
        self.history = Query(service, "history", turns.ReadHistory, turns.History)
        self.questions = Query(service, "questions", agents.InWorkspace, turns.Questions)


COORDINATOR = AgentQueries(INTERACTION)
SPECIALIST = AgentQueries(RESEARCH)

CREATE_AGENT = Query(RESEARCH, "create", agents.CreateAgent, agents.AgentCreated)
LIST_AGENTS = Query(RESEARCH, "list", agents.InWorkspace, agents.Agents)
DELETE_AGENT = Query(RESEARCH, "delete", agents.AgentRef, Nothing)
LIST_FILES = Query(RESEARCH, "files", agents.AgentRef, agents.Files)
READ_FILE = Query(RESEARCH, "file", agents.ReadFile, agents.FileContent)
SEARCH = Query(RESEARCH, "search", records.Search, records.Results)
FIND_SOURCE = Query(RESEARCH, "source", records.FindSource, records.Record)
BROWSE_LIBRARY = Query(RESEARCH, "library", records.BrowseLibrary, records.Results)
EXPORT = Query(RESEARCH, "export", records.Export, records.Exported)
IMPORT_FILE = Query(RESEARCH, "import", records.ImportFile, records.ImportProgress)
REVIEW = Query(RESEARCH, "review", checks.Review, checks.Reviewed)
CHECK = Query(RESEARCH, "check", checks.Check, checks.Checked)
READ_FEED = Query(NOTIFIER, "feed", events.ReadFeed, events.FeedPage)

PING = {
    name: Query(name, "ping", Nothing, Nothing) for name in (INTERACTION, RESEARCH, NOTIFIER, AO)
}

RELAYS = Topic("rounds.v1.relay", letters.Letters[letters.Relay])
EVENTS = Topic("rounds.v1.event", letters.Letters[events.Event])
CONTROLS = Topic("rounds.v1.control", letters.Letters[letters.Control])
CONFIRMATIONS = {
    name: Topic(f"rounds.v1.confirm.{name}", letters.Confirmation)
    for name in (INTERACTION, RESEARCH)
}

# Heard by every gateway replica, and never sent again.
LIVE = Topic("rounds.v1.live", events.LiveEvent)
FEED_GREW = Topic("rounds.v1.feed", events.FeedGrew)
# Heard by every agent replica. A gateway repeats it while it has a listener in the workspace.
LISTENING = Topic("rounds.v1.listening", agents.InWorkspace)

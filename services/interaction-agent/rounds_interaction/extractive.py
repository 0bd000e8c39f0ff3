"""The interaction agent's part of the `extractive` model: find the topic's agent, and ask it."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rounds_contracts.agents import Agents, AgentSummary
from rounds_contracts.base import COORDINATOR
from rounds_shared.conversation.context import Context
from rounds_shared.conversation.entries import AssistantEntry, UserEntry
from rounds_shared.models.base import Prompt
from rounds_shared.models.extractive import call, results, say
from rounds_shared.models.topics import Topic, topic_of
from rounds_shared.words import stems

NAME_WORDS = 5
RECENT = 10
DELEGATE = "message_to_research_agent"
INTRODUCTION = (
    "Rounds is in extractive mode, with no language model. Name a subject, as in "
    '"Research Duchenne muscular dystrophy treatments", and it quotes the sources that match.'
)
_ASKS_FOR_NEWS = re.compile(r"\b(updates?|news|new)\b", re.IGNORECASE)
_SMALL_TALK = re.compile(r"\W*(hello|hi|hey|thanks?|ok|okay|help)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Asked:
    agent: str
    answer: str


def next_reply(prompt: Prompt) -> AssistantEntry:
    context = prompt.context
    request = context.turn[0].content
    topic = topic_of(request)
    if answers := results(context.turn, DELEGATE):
        return say(answers[0].content)
    if not (topic.subject or topic.aspects or topic.schedule):
        if _ASKS_FOR_NEWS.search(request):
            return say("\n\n".join(_new_relays(context)) or "No agent has reported anything new.")
        if _SMALL_TALK.match(request):
            return say(INTRODUCTION)
    return _find_agent(context, request, topic)


def _find_agent(context: Context, request: str, topic: Topic) -> AssistantEntry:
    listings, made = results(context.turn, "list_agents"), results(context.turn, "create_agent")
    if failed := next((entry for entry in [*listings, *made] if entry.is_error), None):
        return say(failed.content)
    if made:
        return call(DELEGATE, agent_id=json.loads(made[0].content)["agent_id"], message=request)
    if not listings:
        return call("list_agents")
    agents = Agents.model_validate_json(listings[0].content).agents
    if agent := choose(topic, agents, list(islice(_recently_asked(context), RECENT))):
        return call(DELEGATE, agent_id=agent, message=request)
    if not topic.subject:
        return say(INTRODUCTION)
    return call("create_agent", name=_name(topic, agents), description=" ".join(topic.subject))


def choose(topic: Topic, agents: Sequence[AgentSummary], recent: Sequence[Asked]) -> str | None:
    """The agent that keeps this topic, or the one whose answer this follows up."""
    last = recent[0].agent if recent else None
    fits = {agent.id: (_fit(topic, agent), agent.id == last) for agent in agents}
    best = max(fits, key=fits.__getitem__, default=None)
    if best and fits[best][0]:
        return best
    if topic.announced and topic.subject:
        return None
    for asked in recent:
        if asked.agent in fits and (topic.refers_back or topic.stems <= stems(asked.answer)):
            return asked.agent
    return agents[-1].id if agents and not topic.subject else None


def _fit(topic: Topic, agent: AgentSummary) -> float:
    """Shared words are not enough: Becker and Duchenne are both muscular dystrophies."""
    kept = topic_of(agent.description or agent.name)
    if not topic.subject or not kept.subject:
        return 0
    shared = topic.stems & kept.stems
    names = stems(" ".join(word for word in topic.subject if word[0].isupper()))
    if (asked := _kinds(topic)) and _kinds(kept) and not asked & _kinds(kept):
        return 0
    same = (
        kept.stems <= topic.stems
        or (topic.stems <= kept.stems and not topic.announced)
        or (
            kept.subject[0][0].isupper() and stems(kept.subject[0]) <= names and not topic.announced
        )
        or kept.acronym in topic.stems
        or topic.acronym in kept.stems
    )
    return same * (1 + len(shared) / len(topic.stems | kept.stems))


def _kinds(topic: Topic) -> set[str]:
    """The B of hepatitis B, or the 2 of type 2."""
    return {word.lower() for word in topic.subject if len(word) <= 2}


def _name(topic: Topic, agents: Sequence[AgentSummary]) -> str:
    plain = unicodedata.normalize("NFKD", "_".join(topic.subject[:NAME_WORDS])).lower()
    name = re.sub(r"[^a-z0-9_-]", "", plain).strip("_-")[:60]
    if name and name not in [COORDINATOR, *(agent.id for agent in agents)]:
        return name
    suffix = hashlib.sha256(" ".join(topic.subject).encode()).hexdigest()[:6]
    return f"{name or 'topic'}_{suffix}"


def _recently_asked(context: Context) -> Iterator[Asked]:
    """Newest first."""
    answer = ""
    for seen in reversed(context.view):
        if isinstance(seen.entry, AssistantEntry):
            for made in seen.entry.tool_calls:
                if made.id == f"{DELEGATE}_0":
                    yield Asked(json.loads(made.function.arguments)["agent_id"], answer)
            answer = seen.entry.content


def _new_relays(context: Context) -> list[str]:
    """Those heard since the user last asked for news."""
    relays: list[str] = []
    for seen in context.view:
        entry = seen.entry
        if not isinstance(entry, UserEntry) or seen.position == context.turn_start:
            continue
        if entry.request is None and entry.content.startswith("Agent "):
            relays.append(entry.content)
        elif _ASKS_FOR_NEWS.search(entry.content) and not topic_of(entry.content).subject:
            relays.clear()
    return relays

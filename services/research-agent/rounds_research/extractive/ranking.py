"""Which records answer a request, and how well. No I/O."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rounds_contracts.records import Record
from rounds_research.studies import ANIMAL, REGISTRATION, design
from rounds_shared.models.topics import Topic, aspect_words, topic_of
from rounds_shared.words import stems

# A request with fewer words of its own leans on the agent's topic.
STANDS_ALONE_WORDS = 3
# Of a longer subject, a record must have this share.
ENOUGH = 0.6
COMPOUND_CHARS = 7

# Newer work gains up to one point, fading over this many years.
RECENT_YEARS = 25

# The weight of each kind of evidence.
_WEIGHTS = {
    ANIMAL: -1.5,
    "notice": -3.0,
    "comment or letter": -1.0,
    "study protocol": -1.0,
    "systematic review": 1.5,
    "guideline": 1.2,
    "randomised trial": 1.4,
    "clinical trial": 0.8,
    "case report": -0.5,
}
REGISTRATION_WEIGHT, PREPRINT_WEIGHT = -1.5, -0.7


@dataclass(frozen=True)
class Need:
    """What to look for: the request, and the agent's topic if the request leans on it."""

    asked: Topic
    background: Topic | None

    @cached_property
    def words(self) -> list[str]:
        known = self.background.subject if self.background else ()
        return [*known, *(w for w in self.asked.subject if not stems(w) <= stems(" ".join(known)))]

    @cached_property
    def aspect_words(self) -> list[str]:
        bare = self.background and not self.asked.subject and not self.asked.aspects
        return aspect_words(self.background if bare and self.background else self.asked)

    def query(self, *, broad: bool) -> str:
        """In PubMed's syntax, which each of the other sources puts into its own."""
        subject = " OR ".join(self.words) if broad else " ".join(self.words)
        if broad or not self.aspect_words:
            return subject
        return f"{subject} AND ({' OR '.join(self.aspect_words)})"


def need_of(request: str, agent_topic: str) -> Need:
    asked, background = topic_of(request), topic_of(agent_topic)
    if background.acronym in asked.stems:
        rest = tuple(word for word in asked.subject if word.lower() != background.acronym)
        return Need(replace(asked, subject=rest), background)
    alone = asked.announced or (len(asked.subject) >= STANDS_ALONE_WORDS and not asked.refers_back)
    if asked.subject and (alone or background.stems <= asked.stems):
        return Need(asked, None)
    return Need(asked, background if background.subject else None)


def design_of(record: Record) -> tuple[str, float]:
    name = record.design or design(record) or ""
    if name.startswith(REGISTRATION):
        return f"{name}, not a result", REGISTRATION_WEIGHT
    return name, _WEIGHTS.get(name, 0) + PREPRINT_WEIGHT * record.preprint


@dataclass(frozen=True)
class _Read:
    record: Record
    title: set[str]
    text: set[str]


def _read(record: Record, need: Need) -> _Read:
    title = _mentioned(record.title, need)
    return _Read(record, title, title | _mentioned(record.abstract, need))


def _mentioned(text: str, need: Need) -> set[str]:
    """The text's stems, and the wanted ones that it abbreviates or has in a longer word."""
    found = stems(text)
    for topic in filter(None, (need.asked, need.background)):
        if topic.acronym in found:
            found |= topic.stems
    # Corticosteroids are steroids, and nonsteroidal drugs are not.
    longer = [word for word in found if not word.startswith(("non", "un", "anti"))]
    long_words = (word for word in need.asked.stems if len(word) >= COMPOUND_CHARS)
    return found | {word for word in long_words if any(w.endswith(word) for w in longer)}


def by_promise(records: Sequence[Record], need: Need) -> list[Record]:
    """Best first, on whatever text the records have."""
    return [read.record for read in _ranked([_read(r, need) for r in records], need)]


def relevant(records: Sequence[Record], need: Need) -> list[Record]:
    """Best first, without those that are retracted or about something else."""
    reads = [_read(record, need) for record in records if not record.retracted]
    reads = [read for read in reads if _on_subject(read, need)]
    # Once some records have every word, such as a drug's name, partial matches are noise.
    wanted = need.asked.stems
    if whole := [read for read in reads if wanted <= read.text]:
        reads = whole
    if aspect := stems(" ".join(need.aspect_words)):
        reads = [read for read in reads if aspect & read.text]
    return [read.record for read in _ranked(reads, need)]


def unmentioned(records: Sequence[Record], need: Need) -> list[str]:
    found = set().union(*(_read(record, need).text for record in records))
    return [word for word in need.words if not stems(word) <= found]


def _on_subject(read: _Read, need: Need) -> bool:
    wanted = need.asked.stems
    if need.background:
        own = wanted - need.background.stems
        return _share(need.background.stems, read.text) >= 0.5 and _share(own, read.text) >= 0.5
    return _share(wanted, read.text) >= (1 if len(wanted) <= STANDS_ALONE_WORDS else ENOUGH)


def _share(wanted: set[str], found: set[str]) -> float:
    return len(wanted & found) / len(wanted) if wanted else 1


def _ranked(reads: list[_Read], need: Need) -> list[_Read]:
    aspect = stems(" ".join(need.aspect_words))
    newest = max((read.record.year or 0 for read in reads), default=0)
    # A word that few of the records have says more about those that do.
    rarity = {
        word: 1 + math.log((1 + len(reads)) / (1 + sum(word in read.text for read in reads)))
        for word in stems(" ".join(need.words))
    }

    def covered(found: set[str]) -> float:
        return sum(w for word, w in rarity.items() if word in found) / (sum(rarity.values()) or 1)

    def score(read: _Read) -> float:
        subject = 6 * covered(read.text) + 3 * covered(read.title)
        side = min(len(aspect & read.text), 3) / 2 + bool(aspect & read.title) / 2
        recent = max(0, 1 - (newest - (read.record.year or 0)) / RECENT_YEARS)
        return subject + side + recent + design_of(read.record)[1]

    return sorted(reads, key=score, reverse=True)

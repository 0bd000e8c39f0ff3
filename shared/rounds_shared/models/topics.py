"""What a request is about, as far as fixed rules can tell. Used by the `extractive` model."""

import re
from dataclasses import dataclass

from rounds_shared.words import is_stop_word, stem, stems, words

MOST_WORDS = 24

# The side of a subject that a request asks about: the words that ask for it, and the words of
# the papers that answer it.
ASPECTS = {
    "treatment": (
        "treat treatment therapy therapeutic drug medication management manage cure efficacy "
        "effective effectiveness intervention",
        "treatment therapy trial efficacy treated",
    ),
    "safety": (
        "safe safety adverse side-effect harm toxicity tolerability complication",
        "safety adverse toxicity tolerated complications",
    ),
    "diagnosis": (
        "diagnose diagnosis diagnostic screening detection",
        "diagnosis diagnostic screening sensitivity detection",
    ),
    "prognosis": (
        "prognosis prognostic life-expectancy",
        "prognosis survival mortality progression",
    ),
    "cause": (
        "cause genetics aetiology etiology pathogenesis",
        "cause gene mutation pathogenesis locus",
    ),
    "frequency": (
        "prevalence incidence epidemiology",
        "prevalence incidence epidemiology population",
    ),
}
_ASKS_FOR = {stem(word): name for name, (asking, _) in ASPECTS.items() for word in asking.split()}
_TWO_WORDS = re.compile(r"\b(side(?= effect)|life(?= expectancy)) ", re.IGNORECASE)

# Words that frame a request and say nothing of its subject.
_FRAMING = stems("""
    research find findings found search look tell show give explain describe summarise summarize
    summary overview review report investigate check know known want need like please help hello
    hi hey thanks thank ok okay yes latest recent current new newest news update available best
    main common evidence literature paper article study source information detail option approach
    patient people use used say said far now today work worked read file saved earlier previous
    exist compare comparison get got think
""")
_PERIOD = r"\b(daily|weekly|monthly|(every|each|once a) (day|morning|week|month))\b"
_KEEP_ME = r"\b(keep me (posted|updated|informed|up to date)|keep an eye on|(alert|notify) me)\b"
_WATCH = re.compile(
    rf"{_KEEP_ME}|^\W*(please |stop )?(watch|watching|track)\b(?!.and.wait)|\bme {_PERIOD}"
    rf"|^\W*{_PERIOD},? (tell|update|send) me\b|\b(tell|update|send) me\b.*\bnew\b.*{_PERIOD}\W*$",
    re.IGNORECASE,
)
_ABOUT_WATCHING = re.compile(
    rf"{_KEEP_ME}|{_PERIOD}|\b(stop|watch|watching|track|send|trials?)\b", re.IGNORECASE
)
_NEW_TOPIC = re.compile(r"\W*(please\W+)?(research|investigate|look into)\b", re.IGNORECASE)
_FOLLOW_UP = re.compile(
    r"^\W*(and|but|so)\b|\b(what|how) about\b|\b(it|its|they|them|their|these|those|also|else)\b"
    r"|\b(which|any|each) of\b|\b(this|that)\W*$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Topic:
    subject: tuple[str, ...]
    """Its words, as the user spelled them."""
    aspects: tuple[str, ...]
    announced: bool
    """The request opens a topic: "Research …"."""
    refers_back: bool
    schedule: str | None = None
    """Set if the user wants to be kept up to date: daily, weekly or monthly."""

    @property
    def stems(self) -> set[str]:
        return stems(" ".join(self.subject))

    @property
    def acronym(self) -> str | None:
        """Two letters would match too much."""
        return "".join(word[0] for word in self.subject).lower() if self.subject[2:] else None


def topic_of(request: str) -> Topic:
    subject: dict[str, str] = {}
    aspects: dict[str, None] = {}
    schedule = _schedule(request)
    if schedule:
        request = _ABOUT_WATCHING.sub(" ", request)
    shouted = request.isupper() and " " in request
    for place, word in enumerate(words(_TWO_WORDS.sub(r"\1-", request))):
        if is_stop_word(word.lower() if shouted or not place else word):
            continue
        if aspect := _ASKS_FOR.get(stem(word)):
            aspects[aspect] = None
        elif stem(word) not in _FRAMING and len(subject) < MOST_WORDS:
            subject.setdefault(stem(word), word[:60])
    announced = bool(_NEW_TOPIC.match(request))
    refers_back = not announced and bool(_FOLLOW_UP.search(request))
    return Topic(tuple(subject.values()), tuple(aspects), announced, refers_back, schedule)


def _schedule(request: str) -> str | None:
    """A period alone is no such request: "weekly methotrexate" is a treatment."""
    if not _WATCH.search(request[:500]):
        return None
    period = re.search(_PERIOD, request, re.IGNORECASE)
    named = period[0].lower() if period else "weekly"
    return "weekly" if "week" in named else "monthly" if "month" in named else "daily"


def aspect_words(topic: Topic) -> list[str]:
    return [word for aspect in topic.aspects for word in ASPECTS[aspect][1].split()]

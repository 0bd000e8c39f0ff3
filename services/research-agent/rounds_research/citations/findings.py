"""What a source reports about an outcome, by its wording and its p-values. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from rounds_research.citations.cues import OPPOSITE, Cue, Way, cues_in
from rounds_research.citations.effects import Roles, clauses_of, roles_of
from rounds_research.citations.numerals import word_set
from rounds_research.citations.source import Sentence, Source
from rounds_research.citations.tokens import Token, terms_of, text_at

SENTENCES, LONGEST_SENTENCE = 8, 250
# The part of the outcome's words, by weight, that a clause needs in order to be about it.
ABOUT = 0.5
SIGNIFICANCE = Decimal("0.05")

# With one of these, a direction may still be no significant difference between the arms.
_FAINT = word_set("slight slightly trend trends tended tendency numerically marginally both")
_BETWEEN_ARMS = word_set("between than compared versus vs groups either")


@dataclass(frozen=True)
class Finding:
    ways: Sequence[Way]
    """Each direction that the clause can be read to give, the likeliest first."""
    aptness: float
    sentence: Sentence


def findings_on(claimed: Roles, source: Source) -> Iterator[Finding]:
    """Directions are those of the claim's arm against its comparator."""
    outcome = terms_of(claimed.outcome)
    total = sum(map(source.weight, outcome))
    for sentence in source.nearest(outcome, SENTENCES):
        if len(sentence.tokens) > LONGEST_SENTENCE or sentence.is_plan:
            continue
        for clause in clauses_of(sentence.tokens):
            meanings = [source.meanings(token) & outcome for token in clause]
            named = sorted(set().union(*meanings))
            aptness = sum(map(source.weight, named)) / total
            if aptness >= ABOUT and not _is_about_baseline(clause):
                rarest = max(named, key=source.weight)
                place = next(i for i, terms in enumerate(meanings) if rarest in terms)
                if ways := _ways(source, clause, place, claimed):
                    yield Finding(ways, aptness, sentence)


def _is_about_baseline(clause: Sequence[Token]) -> bool:
    return any(token.text == "baseline" for token in clause[:3]) and clause[0].text != "from"


def _ways(source: Source, clause: Sequence[Token], place: int, claimed: Roles) -> list[Way]:
    """What the clause says of the outcome that it names at this place."""
    words = {token.text for token in clause}
    significant = _is_significant(clause[place:])
    cues = [cue for cue in cues_in(clause) if cue.strength]
    if significant:
        cues = [cue for cue in cues if cue.way != Way.NONE] or cues
    if significant is False or (
        not cues and (clause[0].text, text_at(clause, 1)) == ("but", "not")
    ):
        return [Way.NONE]
    ways = [way for cue in _governing(cues, place) for way in _turned(source, clause, cue, claimed)]
    if not ways and (significant or words & {"significant", "significantly"}):
        ways = [Way.SOME]
    # That one arm did not move from its baseline leaves open how the arms compare.
    if ways == [Way.NONE] and "baseline" in words and words.isdisjoint(_BETWEEN_ARMS):
        return [Way.NONE, Way.SOME]
    faint = "both" in words or (not significant and words & _FAINT)
    return [*ways, Way.NONE] if ways and faint else ways


def _is_significant(tokens: Sequence[Token]) -> bool | None:
    """By the first p-value."""
    p = next((token.number for token in tokens if token.number and token.number.p_value), None)
    if p is None or (p.value == SIGNIFICANCE and not p.bound):
        return None
    return p.bound != "above" and p.value <= SIGNIFICANCE


def _governing(cues: Sequence[Cue], place: int) -> list[Cue]:
    """The nearest, a strong cue counting as nearer. More than one if it is close."""
    distances = [abs(cue.index - place) - 3 * cue.strength for cue in cues]
    ranked = sorted(zip(distances, cues, strict=True), key=lambda pair: pair[0])
    return [cue for distance, cue in ranked if distance <= ranked[0][0] + 1]


def _turned(source: Source, clause: Sequence[Token], cue: Cue, claimed: Roles) -> list[Way]:
    """The source may compare the same two arms the other way round."""
    if cue.way not in OPPOSITE:
        return [cue.way]
    found = roles_of(clause, cue)
    arm, comparator = terms_of(claimed.arm), terms_of(claimed.comparator)
    arm, comparator = arm - comparator, comparator - arm
    its_arm = set().union(*map(source.meanings, found.arm + found.outcome))
    its_arm -= terms_of(claimed.outcome)
    its_comparator = set().union(*map(source.meanings, found.comparator))
    straight = len(arm & its_arm) + len(comparator & its_comparator)
    crossed = len(arm & its_comparator) + len(comparator & its_arm)
    if not crossed or straight > crossed + 1:
        return [cue.way]
    # Where the words point both ways, the clause is about some other pair of arms.
    return [cue.way, OPPOSITE[cue.way]] if straight else [OPPOSITE[cue.way]]

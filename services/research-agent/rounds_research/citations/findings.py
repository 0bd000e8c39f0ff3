"""What a source reports about an outcome, by its wording and its statistics. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rounds_research.citations.cues import OPPOSITE, VERB, Cue, Way, cues_in, is_cue_word
from rounds_research.citations.effects import Roles, clauses_of, roles_of, shares_of
from rounds_research.citations.numerals import word_set
from rounds_research.citations.significance import is_significant
from rounds_research.citations.source_text import Sentence, SourceText
from rounds_research.citations.tokens import Token, terms_of, text_at

SENTENCES, LONGEST_SENTENCE = 8, 250
# The part of the outcome's words, by weight, that a clause needs in order to be about it.
ABOUT = 0.5
# Read loosely, a word weighs this much if no sentence on results has it: results shorten names.
UNREPORTED = 0.4

# With one of these, a direction may still be no significant difference between the arms.
_FAINT = word_set("slight slightly trend trends tended tendency numerically marginally")
_BETWEEN_ARMS = word_set("between than compared versus vs")
_OF_SIGNIFICANCE = word_set("statistical statistically reach reached achieve groups arms two p")
_CONTROL, _TREATED = {"control", "placebo", "sham"}, {"intervent", "experiment"}


@dataclass(frozen=True)
class Finding:
    ways: Sequence[Way]
    """Each direction that the clause can be read to give, the likeliest first."""
    aptness: float
    between_arms: bool
    sentence: Sentence


def findings_on(claimed: Roles, source: SourceText, *, loosely: bool) -> Iterator[Finding]:
    """Directions are those of the claim's arm against its comparator."""
    outcome, short_forms = terms_of(claimed.outcome), _short_forms(claimed.outcome)
    nearest = source.nearest(outcome | short_forms.keys(), SENTENCES)
    results = [s for s in nearest if len(s.tokens) <= LONGEST_SENTENCE and not s.is_plan]

    def meanings(token: Token) -> set[str]:
        return (source.meanings(token) | short_forms.get(token.text, set())) & outcome

    reported = {term for s in results for token in s.tokens for term in meanings(token)}
    discount = UNREPORTED if loosely else 1
    weights = {t: source.weight(t) * (1 if t in reported else discount) for t in sorted(outcome)}
    for sentence in results:
        clauses = list(clauses_of(sentence.tokens))
        for clause, following in zip(clauses, [*clauses[1:], []], strict=True):
            places = {
                term: i for i, token in [*enumerate(clause)][::-1] for term in meanings(token)
            }
            named = [term for term in weights if term in places]
            aptness = sum(weights[term] for term in named) / sum(weights.values())
            if aptness < ABOUT or _is_about_baseline(clause):
                continue
            place = places[max(named, key=weights.__getitem__)]
            ways = [Way.NONE] if _takes_back(following) else _ways(source, clause, place, claimed)
            if ways:
                between_arms = any(token.text in _BETWEEN_ARMS for token in clause)
                yield Finding(ways, aptness, between_arms, sentence)


def _short_forms(outcome: Sequence[Token]) -> dict[str, set[str]]:
    """Abbreviations that a source may use without defining them: BMI, QOL."""
    forms = {}
    for length in (2, 3, 4):
        for start in range(min(len(outcome), LONGEST_SENTENCE) - length + 1):
            words = outcome[start : start + length]
            initials = "".join(word.text[0] for word in words)
            forms[initials if length > 2 else "o".join(initials)] = terms_of(words)
    return forms


def _is_about_baseline(clause: Sequence[Token]) -> bool:
    return any(token.text == "baseline" for token in clause[:3]) and clause[0].text != "from"


def _takes_back(clause: Sequence[Token]) -> bool:
    """As "but this was not significant" does."""
    others = [t for t in clause[1:] if t.term and not is_cue_word(t.text)]
    denies = any(cue.way == Way.NONE for cue in cues_in(clause))
    return denies and all(token.text in _OF_SIGNIFICANCE for token in others)


def _ways(source: SourceText, clause: Sequence[Token], place: int, claimed: Roles) -> list[Way]:
    """What the clause says of the outcome that it names at this place."""
    words = {token.text for token in clause}
    significant = is_significant(clause[place:])
    cues = [cue for cue in cues_in(clause) if cue.strength]
    if significant:
        cues = [cue for cue in cues if cue.way != Way.NONE] or cues
    excepted = (clause[0].text, text_at(clause, 1)) == ("but", "not")
    if significant is False or (excepted and not cues):
        return [Way.NONE]
    stressed = significant or not words.isdisjoint({"significant", "significantly"})
    ways = [
        way
        for cue in _governing(clause, cues, place)
        if stressed or cue.strength >= VERB
        for way in _as_compared(clause, cue, claimed, source)
    ]
    if not ways and stressed:
        ways = _by_shares(clause, claimed, source) or [Way.SOME]
    # What happened within the arms leaves open how they compare.
    within = words.isdisjoint(_BETWEEN_ARMS)
    if ways == [Way.NONE] and within and "baseline" in words and "groups" not in words:
        return [Way.NONE, Way.SOME]
    faint = (within and "both" in words) or (not significant and words & _FAINT)
    return [*ways, Way.NONE] if ways and faint else ways


def _governing(clause: Sequence[Token], cues: Sequence[Cue], place: int) -> list[Cue]:
    """The nearest: a strong cue counts as nearer, and one past ", and" as further. Ties stand."""
    distances = []
    for cue in cues:
        between = clause[min(cue.index, place) + 1 : max(cue.index, place)]
        joints = sum(token.text == "and" and "," in token.gap for token in between)
        distances.append(len(between) + 6 * joints - 3 * cue.strength)
    ranked = sorted(zip(distances, cues, strict=True), key=lambda pair: pair[0])
    return [cue for distance, cue in ranked if distance <= ranked[0][0] + 1]


def _as_compared(
    clause: Sequence[Token], cue: Cue, claimed: Roles, source: SourceText
) -> list[Way]:
    found = roles_of(clause, cue)
    ways = _turned(cue.way, found, claimed, source)
    # "Lower with placebo" compares the arms. "Fell with placebo" says nothing of the other one.
    compares = found.comparator or clause[cue.index].text.endswith(("er", "more", "less", "worse"))
    return ways if compares or ways == [cue.way] else []


def _by_shares(clause: Sequence[Token], claimed: Roles, source: SourceText) -> list[Way]:
    """As in "61% with A versus 17% with B", if it is plain which arm is which."""
    if shares := shares_of(clause):
        way, found = shares
        if any(_arms_in_common(found, claimed, source)):
            return _turned(way, found, claimed, source)
    return []


def _turned(way: Way, found: Roles, claimed: Roles, source: SourceText) -> list[Way]:
    """The source may compare the same two arms the other way round."""
    straight, crossed = _arms_in_common(found, claimed, source)
    if way not in OPPOSITE or not crossed or straight > crossed + 1:
        return [way]
    # Where the words point both ways, the clause is about some other pair of arms.
    return [way, OPPOSITE[way]] if straight else [OPPOSITE[way]]


def _arms_in_common(found: Roles, claimed: Roles, source: SourceText) -> tuple[int, int]:
    """How many words put the arms in the claim's order, and how many in the other."""
    arm, comparator = terms_of(claimed.arm), terms_of(claimed.comparator)
    arm, comparator = arm - comparator, comparator - arm
    if arm.isdisjoint(_CONTROL) and comparator.isdisjoint(_TREATED):
        arm, comparator = arm | _TREATED, comparator | _CONTROL
    its_arm = set().union(*map(source.meanings, found.arm + found.outcome))
    its_arm -= terms_of(claimed.outcome)
    its_comparator = set().union(*map(source.meanings, found.comparator))
    return (
        len(arm & its_arm) + len(comparator & its_comparator),
        len(arm & its_comparator) + len(comparator & its_arm),
    )

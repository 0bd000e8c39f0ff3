"""The English words that state a direction of effect, or that there was none. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile

from rounds_research.citations.numerals import word_set
from rounds_research.citations.tokens import Token, text_at


class Way(StrEnum):
    UP = "an increase"
    DOWN = "a decrease"
    BETTER = "an improvement"
    WORSE = "a worsening"
    NONE = "no significant difference"
    SOME = "a difference"


OPPOSITE = {Way.UP: Way.DOWN, Way.DOWN: Way.UP, Way.BETTER: Way.WORSE, Way.WORSE: Way.BETTER}

_WORDS = {
    Way.UP: """increase increases increased increasing higher highest greater greatest more longer
        larger bigger raise raises raised rise rises rose elevate elevates elevated elevation
        prolong prolongs prolonged lengthened enhance enhances enhanced boost boosts boosted
        augmented doubled grew exceeded""",
    Way.DOWN: """decrease decreases decreased decreasing lower lowers lowered lowering lowest less
        lesser fewer shorter smaller reduce reduces reduced reducing reduction reductions decline
        declined fall falls fell drop dropped shorten shortens shortened diminish diminished
        attenuate attenuated suppressed inhibited depressed lessened prevented halved cut cuts""",
    Way.BETTER: """improve improves improved improving improvement improvements better superior
        outperformed relieved alleviated ameliorated""",
    Way.WORSE: "worse worsen worsens worsened worsening poorer inferior deteriorated",
}
WAYS = {word: way for way, words in _WORDS.items() for word in words.split()}
_ALIKE = word_set(
    """similar comparable unchanged unaffected unaltered equivalent identical same equal
    equally nonsignificant insignificant ns noninferior"""
)
_UNLIKE = word_set(
    """differ differs differed different difference differences effect effects affect affects
    affected change changes changed alter alters altered influence influenced impact benefit
    advantage significant significantly significance"""
)
_NOUNS = word_set(
    """increase decrease rise fall drop decline elevation reduction reductions improvement
    improvements increasing decreasing reducing lowering improving worsening"""
)
_NEGATIONS = word_set("no not non neither nor never none without failed fails fail cannot lack")
_NOT_AN_EFFECT = word_set(
    """limb limbs extremity extremities leg back respiratory urinary tract lobe abdominal segment
    esophageal oesophageal dose doses trochanter limit off out effective group"""
)
LINKING = word_set("was were is are be been being remained remains became")
_ADVERBS = word_set(
    "significantly statistically not also much markedly slightly substantially considerably"
)
NEGATION_REACH, CHANGE_REACH = 6, 12
# How likely a cue is to be what its clause states, and not part of a name such as "weight change".
HINT, NOUN, VERB, STRESSED, NEGATED = range(5)


@dataclass(frozen=True)
class Cue:
    index: int
    way: Way
    strength: int


def cues_in(clause: Sequence[Token]) -> list[Cue]:
    return [cue for index in range(len(clause)) if (cue := _cue(clause, index))]


def is_cue_word(word: str) -> bool:
    return word in WAYS or word in _ALIKE or word in _UNLIKE


def is_predicate(clause: Sequence[Token], index: int) -> bool:
    """As "lower" is in "pain was much lower"."""
    before = (text_at(clause, index - back) for back in range(1, 5))
    return next((word for word in before if word not in _ADVERBS), "") in LINKING


def _cue(clause: Sequence[Token], index: int) -> Cue | None:
    word, following = clause[index].text, text_at(clause, index + 1)
    if not is_cue_word(word) or following in _NOT_AN_EFFECT:
        return None
    if following == "than" and any(token.number for token in clause[index + 2 : index + 3]):
        return None
    if _is_negated(clause, index):
        return Cue(index, Way.SOME if word in _ALIKE else Way.NONE, NEGATED)
    if word in _UNLIKE:
        return Cue(index, Way.SOME, HINT)
    if change := _change_measured(clause, index):
        return Cue(index, change if WAYS[word] == Way.UP else OPPOSITE[change], STRESSED)
    return Cue(index, WAYS.get(word, Way.NONE), _strength(clause, index))


def _change_measured(clause: Sequence[Token], index: int) -> Way | None:
    """A greater reduction is a decrease. So is "the fall was larger", and "it fell more"."""
    word = clause[index].text
    if WAYS.get(word) not in (Way.UP, Way.DOWN) or word in _NOUNS:
        return None
    ahead = takewhile(lambda t: t.term and not t.gap.strip(), clause[index + 1 : index + 4])
    changes = [token.text for token in ahead if token.text in _NOUNS]
    behind = [token.text for token in clause[max(0, index - CHANGE_REACH) : index]][::-1]
    behind = list(takewhile(lambda text: text not in ("and", "than"), behind))
    if is_predicate(clause, index):
        changes += [text for text in behind if text in _NOUNS]
    elif word in ("more", "less") and text_at(clause, index + 1) in ("than", "in", "with"):
        changes += [text for text in behind if text in WAYS]
    return WAYS[changes[0]] if changes else None


def _strength(clause: Sequence[Token], index: int) -> int:
    word, before = clause[index].text, text_at(clause, index - 1)
    if before in ("significant", "significantly") or is_predicate(clause, index):
        return STRESSED
    named = word in _NOUNS and before not in ("a", "an", "to")
    return NOUN if named or before == "the" or word in ("same", "equal") else VERB


def _is_negated(clause: Sequence[Token], index: int) -> bool:
    for before in range(index - 1, max(index - NEGATION_REACH, 0) - 1, -1):
        word, after = clause[before].text, clause[before + 1]
        if word == "with" and text_at(clause, before - 1) == "associated":
            continue
        if after.gap.strip(" -/") or word in ("and", "than", "with", "had", "was", "were"):
            # "Neither drug was better" is the one negation that reaches past a verb.
            return any(t.text in ("neither", "nor") for t in clause[max(0, before - 4) : before])
        if word in ("non", "without") and not is_cue_word(after.text) and after.text[:4] != "stat":
            continue
        if (word in _NEGATIONS or word.endswith("n't")) and after.text != "only":
            return True
    return False

"""Reads a clause as a statement: this arm, against that one, moved this outcome. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rounds_research.citations.cues import LINKING, Cue, Way, is_cue_word, is_predicate
from rounds_research.citations.numerals import word_set
from rounds_research.citations.tokens import Token, text_at

_CONCESSIONS = word_set("whereas while whilst although though despite")
_CONTRASTS = _CONCESSIONS | word_set("but however yet except")
_AGAINST = word_set("than compared comparison versus vs relative")
_PREPOSITIONS = word_set("with in among for after under following on by between when across")
_OUTCOME_OPENERS = word_set("in for on regarding")
_VERBS_OF_ARMS = word_set("differ differs differed superior inferior noninferior outperformed")
_GENERIC = word_set(
    """group groups arm arms patient patients participants subjects study trial authors results
    compared comparison relative statistically receiving received treated given led resulted showed
    found observed associated produced caused reported seen likely mean median total overall level
    levels rate rates number score scores value values p ci non"""
)


@dataclass(frozen=True)
class Roles:
    """Only the words that tell one outcome or arm from another."""

    outcome: list[Token]
    arm: list[Token]
    comparator: list[Token]


def clauses_of(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    start, stated = 0, False
    for index, (token, aside) in enumerate(_with_asides(tokens)):
        # "A, but not B, lowered pain" is one clause. "A lowered pain, but not fever" is two.
        turns = token.text in _CONTRASTS and (stated or text_at(tokens, index + 1) != "not")
        # "Although A, B" is two as well.
        resumes = stated and "," in token.gap and tokens[start].text in _CONCESSIONS and not start
        if index > start and not aside and (turns or resumes or ";" in token.gap):
            yield tokens[start:index]
            start, stated = index, False
        stated = stated or is_cue_word(token.text) or token.text in LINKING
    yield tokens[start:]


def roles_of(clause: Sequence[Token], cue: Cue) -> Roles:
    before, against_first = _without_comparator(clause[: cue.index], leading=True)
    after, against_last = _without_comparator(clause[cue.index + 1 :], leading=False)
    word, following = clause[cue.index].text, text_at(clause, cue.index + 1)
    opener = next((i for i, token in enumerate(after) if token.text in _OUTCOME_OPENERS), None)
    if opener is not None and word in _VERBS_OF_ARMS and following != "between":
        # "A was superior to B for pain"
        outcome, arm, against_last = after[opener:], before, after[:opener] + against_last
    elif _is_said_of_subject(clause, cue, after):
        # "With A, pain was lower", "pain fell with A"
        outcome, arm = _subject_and_lead(before)
        arm += after
    elif opener is not None and following == "between":
        # "no difference between A and B in pain"
        outcome, arm = after[opener:], after[:opener]
    else:
        # "A lowered pain", "less pain was seen with A", "no difference in pain between A and B"
        ends = (i for i, token in enumerate(after) if token.text in (*LINKING, "between"))
        end = next(ends, len(after))
        outcome, arm = after[:end], before + after[end:]
    return Roles(_telling(outcome), _telling(arm), _telling(against_first + against_last))


def shares_of(clause: Sequence[Token]) -> tuple[Way, Roles] | None:
    """For a clause that sets one percentage against another."""
    rest, comparator = _without_comparator(clause, leading=False)
    mine, theirs = (
        [t.number.value for t in side if t.number and t.number.unit == "%" and t.text != "95"]
        for side in (rest, comparator)
    )
    # In "A and B had 5% versus 9%", the words after the second figure do not name its arm.
    if len(mine) != 1 or not theirs or mine[0] == theirs[0] or not _telling(comparator):
        return None
    way = Way.UP if mine[0] > theirs[0] else Way.DOWN
    return way, Roles([], _telling(rest), _telling(comparator))


def _is_said_of_subject(clause: Sequence[Token], cue: Cue, after: Sequence[Token]) -> bool:
    lead = [token.text for token in clause[max(0, cue.index - 5) : cue.index]]
    following = next((token.text for token in after if not is_cue_word(token.text)), "")
    if "there" in lead or following == "likely":
        return False
    if is_predicate(clause, cue.index) or not following:
        return True
    is_noun = not {"a", "an", "the", "no", "significant"}.isdisjoint(lead[-2:])
    return following in _PREPOSITIONS and not is_noun


def _subject_and_lead(before: list[Token]) -> tuple[list[Token], list[Token]]:
    commas = [index for index, token in enumerate(before) if "," in token.gap]
    if commas and before[0].text in _PREPOSITIONS:
        return before[commas[-1] :], before[: commas[-1]]
    return before, []


def _without_comparator(
    tokens: Sequence[Token], *, leading: bool
) -> tuple[list[Token], list[Token]]:
    """Before the verb, a comparator ends at a comma: "Compared with B, A lowered pain"."""
    rest: list[Token] = []
    comparator: list[Token] = []
    inside = False
    for index, (token, aside) in enumerate(_with_asides(tokens)):
        excepted = (token.text, text_at(tokens, index + 1)) == ("but", "not")
        if not aside and (token.text in _AGAINST or excepted):
            inside = True
        elif not aside and leading and "," in token.gap:
            inside = False
        (comparator if inside else rest).append(token)
    return rest, comparator


def _with_asides(tokens: Sequence[Token]) -> Iterator[tuple[Token, bool]]:
    """Each token, and whether it is in brackets."""
    depth = 0
    for token in tokens:
        for mark in token.gap:
            depth = max(0, depth + (mark in "([") - (mark in ")]"))
        yield token, depth > 0


def _telling(tokens: Sequence[Token]) -> list[Token]:
    return [
        token
        for index, token in enumerate(tokens)
        if token.term
        and token.text not in _GENERIC
        and not is_cue_word(token.text)
        and text_at(tokens, index - 1) not in ("non", "without")
    ]

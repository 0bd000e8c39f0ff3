"""Whether a source reports another direction of effect than a claim does. No I/O.

It objects only if the source's aptest clause about the outcome conflicts, and no other agrees.
"""

from collections.abc import Sequence

from rounds_research.citations.conflict import Conflict
from rounds_research.citations.cues import OPPOSITE, VERB, Cue, Way, cues_in
from rounds_research.citations.effects import clauses_of, roles_of
from rounds_research.citations.findings import Finding, findings_on
from rounds_research.citations.numerals import word_set
from rounds_research.citations.source_text import SourceText
from rounds_research.citations.tokens import Token

# A finding with this part of the best one's aptness is as apt.
AS_APT = 0.7
# A statement that compares no arms is often a general remark, so it needs a finding this apt.
SURE = 0.85

_UNSURE = word_set(
    """may might could should would will if whether unclear unknown needed hypothesis evidence trend
    tend tends tended numerically"""
)
_HARMS = word_set(
    """mortality death deaths pain symptom symptoms fatigue anxiety depression nausea vomiting
    swelling relapse relapses recurrence complications bleeding infection infections disability
    severity toxicity hospitalization hospitalisation exacerbations dyspnea dyspnoea
    congestion stress distress insomnia failure errors morbidity adverse"""
)
_GOODS = word_set(
    """survival quality function adherence compliance satisfaction strength cognition remission
    response success accuracy recovery capacity knowledge performance relief free
    cognitive mood ability abilities mobility fitness endurance acuity efficacy healing wellbeing"""
)


def wrong_direction(claim: Sequence[Token], sources: Sequence[SourceText]) -> Conflict | None:
    if _only_respells_numbers(claim, sources):
        return None
    for clause in clauses_of(claim):
        cue = _main_cue(clause)
        if cue is None or any(token.text in _UNSURE for token in clause):
            continue
        roles = roles_of(clause, cue)
        compares = bool(roles.comparator) or any(token.text == "between" for token in clause)
        findings = [f for source in sources for f in findings_on(roles, source, loosely=compares)]
        best = max((finding.aptness for finding in findings), default=0)
        if best < (0 if compares else SURE):
            continue
        apt = [
            finding
            for finding in findings
            if finding.aptness >= AS_APT * best
            or (finding.between_arms and cue.way in finding.ways)
        ]
        if conflict := _conflict(cue.way, apt, _equivalents(roles.outcome)):
            return conflict
    return None


def _conflict(stated: Way, findings: Sequence[Finding], same: dict[Way, Way]) -> Conflict | None:
    claimed = same.get(stated, stated)
    found = {same.get(way, way) for finding in findings for way in finding.ways}
    if OPPOSITE.get(claimed) in found:
        # A bare "difference" says nothing for a claim where another sentence gives the opposite.
        found &= {claimed, OPPOSITE[claimed]}
    if not found or any(_allows(way, claimed) for way in found):
        return None
    aptest = sorted(findings, key=lambda finding: -finding.aptness)
    way, finding = next((w, f) for f in aptest for w in f.ways if same.get(w, w) in found)
    return Conflict(f"This states {stated}, but the source reports {way}.", finding.sentence.text)


def _only_respells_numbers(claim: Sequence[Token], sources: Sequence[SourceText]) -> bool:
    """A source's sentence cannot conflict with itself, however these rules misread it."""
    words = [token.text for token in claim if not token.number]
    nearest = (sentence for source in sources for sentence in source.nearest(set(words), 1))
    return any(
        words == [token.text for token in sentence.tokens[: len(claim) + 1] if not token.number]
        for sentence in nearest
    )


def _main_cue(clause: Sequence[Token]) -> Cue | None:
    """None if the clause states no direction, or more than one."""
    cues = cues_in(clause)
    strongest = max((cue.strength for cue in cues), default=0)
    main = [cue for cue in cues if cue.strength == strongest]
    if strongest < VERB or len({cue.way for cue in main}) > 1:
        return None
    # In "no significant difference in pain", the outcome follows the second of two cues.
    return main[1] if main[1:] and main[1].index == main[0].index + 1 else main[0]


def _equivalents(outcome: Sequence[Token]) -> dict[Way, Way]:
    """Better survival is more of it, and better pain is less. Most outcomes could be either."""
    words = {token.text for token in outcome}
    if len(words) > 4 or bool(words & _GOODS) == bool(words & _HARMS):
        return {}
    better = Way.UP if words & _GOODS else Way.DOWN
    return {Way.BETTER: better, Way.WORSE: OPPOSITE[better]}


def _allows(found: Way, claimed: Way) -> bool:
    if Way.NONE in (found, claimed):
        return found == claimed
    return OPPOSITE.get(found) != claimed

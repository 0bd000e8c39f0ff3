"""Whether words stand in a source as they are given. No I/O."""

import re
from collections.abc import Sequence
from itertools import product

from rounds_research.citations.conflict import Conflict
from rounds_research.citations.numerals import word_set
from rounds_research.citations.sentences import quotations_in
from rounds_research.citations.source_text import SourceText
from rounds_research.citations.tokens import Token, Wording, tokens_of

# One word in quotation marks is a term or an irony more often than a quotation.
FEWEST_WORDS = 2
MOST_HINGES = 6

# A negation, or a verb that one can follow.
_HINGES = word_set("no not was were is are has have had could should")
_NOT = Token("not", "", " ")
_OMISSION = re.compile(r"(\.\s?\.\s?\.|\u2026|\[[^\[\]\d]{0,80}+\])")
_NEGATION = re.compile(r"\b(?:no|not|never|neither|nor|without|\w+n't)\b")
_DENIAL = re.compile(
    r"\b(?:no|not|never|neither|non|\w+n't|failed to"
    r"|(?:no|insufficient) evidence (?:that|of)|not (?:show|find|suggest) that)$"
)
_ATTRIBUTION = re.compile(
    r"(?:(?:the|its|their|this|an?|as|that|in|to|according|they|it|authors?|study|trial|paper"
    r"|review|abstract|source|label|investigators|researchers|words|wr[io]tes?|sa(?:ys?|id)"
    r"|(?:state|note|conclude)[sd]?|report(?:s|ed)?|finds?|found) )*+"
)


def verbatim(wording: Wording, sources: Sequence[SourceText]) -> str | None:
    """The passage that has the text word for word, apart from "The authors write" and the like."""
    text, candidates = wording.text, [wording.tokens]
    if len(quoted := quotations_in(text)) == 1:
        frame = tokens_of(text.replace(quoted[0], " ", 1))
        if _ATTRIBUTION.fullmatch("".join(f"{token.text} " for token in frame)):
            candidates.append(tokens_of(quoted[0]))
    for tokens in filter(None, candidates):
        for source in sources:
            for start in source.occurrences(tokens):
                if not _is_denied(source, start):
                    return source.passage(start, len(tokens))
    return None


def misquotation(text: str, sources: Sequence[SourceText]) -> Conflict | None:
    """For a text that is not `verbatim`."""
    for quotation in quotations_in(text):
        tokens = tokens_of(quotation)
        if len(tokens) < FEWEST_WORDS or any(next(s.occurrences(tokens), -1) >= 0 for s in sources):
            continue
        if not any(_has_in_order(source, quotation) for source in sources):
            nearest = sources[0].nearest({token.text for token in tokens}, 1)
            reason = "The quotation is not in the source word for word."
            return Conflict(reason, nearest[0].text if nearest else "")
    return None


def changed_negation(tokens: Sequence[Token], sources: Sequence[SourceText]) -> Conflict | None:
    """For a text that is not `verbatim`, but is so with a negation put in or taken out."""
    if len(tokens) <= FEWEST_WORDS:
        return None
    added = "This adds a negation to the source's words."
    dropped = "This drops the source's negation."
    # If the very words are there and yet not `verbatim`, a denial stands before them.
    variants = [(dropped, tokens)]
    hinges = [i for i, token in enumerate(tokens) if token.text in _HINGES]
    for index in hinges[:MOST_HINGES]:
        if tokens[index].text in ("no", "not"):
            variants.append((added, [*tokens[:index], *tokens[index + 1 :]]))
        else:
            variants.append((dropped, [*tokens[: index + 1], _NOT, *tokens[index + 1 :]]))
    for (reason, variant), source in product(variants, sources):
        for start in source.occurrences(variant):
            if reason == dropped or not _is_denied(source, start):
                return Conflict(reason, source.passage(start, len(variant)))
    return None


def _is_denied(source: SourceText, start: int) -> bool:
    before = source.tokens[max(source.sentence_at(start).start, start - 4) : start]
    joined = source.tokens[start].gap in (" ", "-")
    return joined and bool(_DENIAL.search(" ".join(token.text for token in before)))


def _has_in_order(source: SourceText, quotation: str) -> bool:
    """An ellipsis or an [insertion] may stand for other words."""
    end, gap = 0, ""
    parts = _OMISSION.split(quotation)
    for piece, next_gap in zip(map(tokens_of, parts[::2]), [*parts[1::2], ""], strict=True):
        if piece:
            start = next(source.occurrences(piece, end), None)
            if start is None or (end and not _may_stand_for(gap, source, end, start)):
                return False
            end = start + len(piece)
        gap = next_gap if piece else gap
    return not end or _may_stand_for(gap, source, end, end + 4)


def _may_stand_for(gap: str, source: SourceText, start: int, end: int) -> bool:
    """Not for a short negation, as in "did … reduce", nor for the source's own brackets.

    Nor may it be a negation itself.
    """
    omitted = source.tokens[start : min(end, start + 4)]
    if _NEGATION.search(gap) or (gap.startswith("[") and omitted and "[" in omitted[0].gap):
        return False
    return end - start > 3 or not _NEGATION.search(" ".join(token.text for token in omitted))

"""Gives each claim in a text its verdict, with no model. No I/O."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from cachetools import LRUCache

from rounds_contracts import limits
from rounds_contracts.checks import CheckedClaim, Verdict
from rounds_contracts.citations import cited_ids
from rounds_contracts.records import Record
from rounds_research.citations.claims import Claim, claims_in
from rounds_research.citations.conflict import Conflict
from rounds_research.citations.direction import wrong_direction
from rounds_research.citations.echoes import changed_in_place, spelled
from rounds_research.citations.quotations import changed_negation, misquotation, verbatim
from rounds_research.citations.source_text import SourceText, text_of
from rounds_research.citations.tokens import Token, Wording, terms_of, wording_of

UNKNOWN = "Never retrieved or imported here, so possibly invented"
EVIDENCE_CHARS = 1000

_BRACKETED = re.compile(r"\[[^\[\]]*+\]")


def check(
    text: str, known: Mapping[str, Record], *, ids_only: bool = False
) -> Iterator[tuple[Claim, CheckedClaim]]:
    """`known` has the records, among those that the text names, that may be cited."""
    judge, line, counted = _Judge(known, ids_only), 1, 0
    for claim in claims_in(text):
        line, counted = line + text.count("\n", counted, claim.start), claim.start
        citations = judge.citations(claim)
        verdict, reason, evidence = judge.verdict(claim, citations)
        checked = CheckedClaim(
            text=claim.text,
            line=line,
            citations=citations,
            verdict=verdict,
            evidence=evidence[:EVIDENCE_CHARS],
            reason=reason,
        )
        yield claim, checked


class _Judge:
    def __init__(self, known: Mapping[str, Record], ids_only: bool) -> None:
        self._known, self._ids_only = known, ids_only
        self._indexed: LRUCache[str, SourceText] = LRUCache(
            limits.CITED_CHARS, getsizeof=lambda source: source.size
        )

    def citations(self, claim: Claim) -> list[str]:
        """A source may name another, as a paper does its trial. To repeat that is not to cite."""
        ids = cited_ids(claim.text)
        doubtful = {
            name
            for name in ids
            if (claim.kind == "heading" or not self._is_sound(name)) and name in self._mentioned
        }
        others = [name for name in ids if name not in doubtful]
        if doubtful and not verbatim(wording_of(claim.text), self._sources(others)):
            doubtful -= set(bracketed_ids(claim.text))
            doubtful -= {n for n in doubtful if n in self._known and self._known[n].retracted}
        return [name for name in ids if name not in doubtful]

    def verdict(self, claim: Claim, citations: Sequence[str]) -> tuple[Verdict, str, str]:
        """With its reason and its evidence."""
        if not citations:
            return "uncited", "It cites no source.", ""
        unknown = [name for name in citations if name not in self._known]
        retracted = [n for n in citations if n in self._known and self._known[n].retracted]
        if unknown or retracted:
            faults = ((UNKNOWN, unknown), ("The source is retracted", retracted))
            reason = " ".join(f"{why}: {', '.join(names)}." for why, names in faults if names)
            return "unknown_source" if unknown else "retracted", reason, ""
        if self._ids_only:
            return "consistent", "Only its ids were checked.", ""
        sources, whole = self._sources(citations), wording_of(claim.text)
        if passage := verbatim(whole, sources):
            return "quoted", "It stands in the source word for word.", passage
        for part in claim.parts:
            own = [] if claim.kind == "row" else self._sources(bracketed_ids(part))
            wording = whole if part == claim.text else wording_of(part)
            if conflict := _conflict(wording, own or sources):
                return "mismatch", *conflict
        reason = "No conflict with the source was found, which is not proof."
        if not any(self._known[name].abstract for name in citations):
            reason = "The record has only a title, so there was little to check."
        return "consistent", reason, _nearest(whole.tokens, sources)

    def _is_sound(self, name: str) -> bool:
        return name in self._known and not self._known[name].retracted

    def _sources(self, ids: Sequence[str]) -> list[SourceText]:
        return [self._source(name) for name in ids if name in self._known]

    def _source(self, name: str) -> SourceText:
        if (source := self._indexed.get(name)) is None:
            source = text_of(self._known[name])
            with suppress(ValueError):  # It alone is more than the cache holds.
                self._indexed[name] = source
        return source

    @cached_property
    def _mentioned(self) -> set[str]:
        return {
            name
            for cited, record in self._known.items()
            for name in cited_ids(f"{record.title}\n{record.abstract}")
            if name != cited
        }


def bracketed_ids(text: str) -> list[str]:
    return cited_ids(" ".join(_BRACKETED.findall(text)))


def _conflict(part: Wording, sources: Sequence[SourceText]) -> Conflict | None:
    text, tokens = part
    if not tokens or verbatim(part, sources):
        return None
    return (
        misquotation(text, sources)
        or changed_negation(tokens, sources)
        or changed_in_place(tokens, sources)
        or _missing_number(tokens, sources)
        or (None if "?" in text else wrong_direction(tokens, sources))
    )


def _missing_number(tokens: Sequence[Token], sources: Sequence[SourceText]) -> Conflict | None:
    missing = [
        spelled(token)
        for token in tokens
        if (number := token.number)
        and not number.incidental
        and not any(source.has_number(number) for source in sources)
    ]
    if not missing:
        return None
    listed = ", ".join(list(dict.fromkeys(missing))[:5])
    return Conflict(f"The source does not have {listed}.", _nearest(tokens, sources))


def _nearest(tokens: Sequence[Token], sources: Sequence[SourceText]) -> str:
    terms = terms_of(tokens)
    nearest = [sentence for source in sources for sentence in source.nearest(terms, 1)]
    best = max(
        nearest, key=lambda s: len(terms & terms_of(s.tokens[:EVIDENCE_CHARS])), default=None
    )
    return best.text if best else ""

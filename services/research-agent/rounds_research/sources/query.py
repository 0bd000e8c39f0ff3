"""Carries a query in PubMed's syntax over to a source that has another. No I/O."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from rounds_shared.retry import OutsideError
from rounds_shared.words import is_stop_word, words

# These of PubMed's tags say where to look for a subject.
_SUBJECT_TAGS = (
    r"ti|ab|tiab|tw|ot|mh|majr|nm|pa|all(?: fields)?|title(?:/abstract)?|abstract|text word"
    r"|other term|mesh(?: terms| major topic)?|supplementary concept|pharmacological action"
)
_FILTER_TAGS = (
    r"pt|ptyp|dp|pdat|edat|crdt|mhda|dcom|lr|la|lang|sb|sh|[1f]?au|lastau|cn|ad|ta|jour|pmid|uid"
    r"|doi|aid|lid|gr|vi|ip|pg|pl|si|rn|publication (?:type|date)|date - [a-z]+|language|filter"
    r"|(?:mesh )?subheading|author(?: - [a-z]+)?|affiliation|journal|volume|issue"
)
# Other brackets are text, as in "acute kidney injury [AKI]".
_TOKEN = re.compile(
    rf"""(?P<mark>[()]|\b(?:AND|OR|NOT)\b)"""
    r"""|(?P<own>(?:[A-Z_]{2,40}|[a-z]{1,40}[._][a-z._]{1,60}):"""
    r"""(?:"[^"]*"|\[[^\[\]]*\]|[^\s()"\[\]]+))"""
    rf"""|\[(?P<tag>(?i:{_SUBJECT_TAGS}|{_FILTER_TAGS}))(?::[~\w]{{1,10}})?\]"""
    r"""|["\u201c](?P<phrase>[^"\u201c\u201d]*)["\u201d]"""
    r"""|(?P<word>[^\s()"\[\]]+)"""
)
_TAG_FOLLOWS = re.compile(r"\s*\[")


@dataclass(frozen=True)
class Term:
    text: str
    tag: str | None = None
    is_own: bool = False
    """It names a field in some source's own way, as `SRC:PPR` does."""

    @property
    def quoted(self) -> str:
        return f'"{" ".join(words(self.text))}"'


@dataclass(frozen=True)
class Carried:
    query: str
    left_out: list[str] = field(default_factory=list)

    def warnings(self, source: str) -> list[str]:
        filters = ", ".join(self.left_out)[:300]
        return [f"{source} was searched without these filters: {filters}."] if filters else []


def has_tags(query: str) -> bool:
    return any(token["tag"] for token in _TOKEN.finditer(query))


def subject_words(query: str) -> list[str]:
    """What the query asks for, without its syntax, filters and exclusions."""
    found: list[str] = []
    depth, excluded_at = 0, None
    for token in _tokens(query):
        if isinstance(token, Term):
            if excluded_at is None and not _is_filter(token):
                found += words(token.text)
        elif token == "NOT":
            excluded_at = depth if excluded_at is None else excluded_at
            continue
        else:
            depth += {"(": 1, ")": -1}.get(token, 0)
        if excluded_at is not None and depth <= excluded_at:
            excluded_at = None
    return list(dict.fromkeys(found))


@dataclass
class _Group:
    clauses: list[str] = field(default_factory=list)
    operator: str = "AND"

    def add(self, clause: str | None) -> None:
        # With nothing before it, an exclusion has nothing to narrow.
        if clause and (self.clauses or self.operator != "AND NOT"):
            self.clauses += [self.operator, clause] if self.clauses else [clause]
        self.operator = "AND"

    def text(self) -> str:
        return " ".join(self.clauses)


def carry(query: str, spell: Callable[[Term], str | None]) -> Carried:
    """With every operator written out. `spell` gives None for a term that the source lacks."""
    groups, left_out = [_Group()], []

    def close() -> None:
        inner = groups.pop()
        groups[-1].add(f"({inner.text()})" if inner.clauses[1:] else inner.text())

    for token in _tokens(query):
        if isinstance(token, Term):
            spelled = None if _is_filter(token) else spell(token)
            groups[-1].add(spelled)
            if spelled is None:
                left_out.append(f"{token.text}[{token.tag}]" if token.tag else token.text)
        elif token == "(":
            groups.append(_Group())
        elif token != ")":
            groups[-1].operator = "AND NOT" if token == "NOT" else token
        elif groups[1:]:
            close()
    while groups[1:]:
        close()
    if not groups[0].clauses:
        raise OutsideError("the query has no term that it can search for")
    return Carried(groups[0].text(), left_out)


def _is_filter(term: Term) -> bool:
    return bool(term.tag and not re.fullmatch(_SUBJECT_TAGS, term.tag.lower()))


def _tokens(query: str) -> Iterator[Term | str]:
    """Terms, and between them parentheses and operators."""
    run: list[str] = []
    for token in _TOKEN.finditer(query):
        if token["word"]:
            run += [token["word"]] if words(token["word"]) else []
            continue
        if token["tag"]:
            # A tag covers all the words back to the last operator, as at PubMed.
            yield from [Term(" ".join(run), token["tag"])] if run else []
        else:
            yield from _untagged(run)
        run = []
        if token["mark"]:
            yield token["mark"]
        elif token["own"]:
            yield Term(token["own"], is_own=True)
        elif words(phrase := token["phrase"] or ""):
            if _TAG_FOLLOWS.match(query, token.end()):
                run = [phrase]
            else:
                yield Term(phrase)
    yield from _untagged(run)


def _untagged(run: list[str]) -> list[Term]:
    return [Term(word) for word in [word for word in run if not is_stop_word(word)] or run]

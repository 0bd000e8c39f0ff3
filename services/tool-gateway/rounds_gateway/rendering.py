"""An agent's Markdown as HTML that can run nothing and load nothing. No I/O."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from rounds_contracts.checks import CheckedClaim
from rounds_contracts.citations import find_ids

_BRACKETS = re.compile(r"(\[[^\[\]\n]{1,600}\])")
_OWN_COMMENT = re.compile(r"^<!-- rounds: [^\n]*-->$", re.MULTILINE)


def as_html(text: str, claims: Sequence[CheckedClaim]) -> str:
    """A citation becomes a button. `data-claim` is set only where its claim is beyond doubt."""
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for index, claim in enumerate(claims):
        for name in _cited_in(claim.text):
            waiting[name].append(index)
    counts = Counter(_cited_in(text))
    waiting = {name: found for name, found in waiting.items() if len(found) == counts[name]}

    def citation(name: str) -> str:
        claim = f' data-claim="{waiting[name].popleft()}"' if waiting.get(name) else ""
        return f'<button class="cite" data-id="{escape(name)}"{claim}>{escape(name)}</button>'

    def piece(part: str) -> str:
        if part.startswith("[\u26a0"):
            return f'<span class="failure">{escape(part[1:-1])}</span>'
        names = _cited_in(part)
        return " ".join(map(citation, names)) if names else escape(part)

    def words(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
        return "".join(map(piece, _BRACKETS.split(tokens[index].content)))

    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    markdown.disable(["link", "image", "autolink", "reference"])
    markdown.add_render_rule("text", words)
    return str(markdown.render(_OWN_COMMENT.sub("", text)))


def _cited_in(text: str) -> list[str]:
    """Each mention, from brackets that start with an id. Others are prose, or a failure's mark."""
    inside = (found[1:-1] for found in _BRACKETS.findall(text))
    cited = (one for one in inside if re.match(r"(?i)PMID|NCT|PMC|DOI|DOC|FDA", one))
    return [name for one in cited for name in find_ids(one)]

"""An agent's Markdown as HTML that can run nothing and load nothing. No I/O."""

import re
from collections import defaultdict
from collections.abc import Sequence
from html import escape

from markdown_it.token import Token

from rounds_contracts.checks import CheckedClaim
from rounds_contracts.citations import find_ids
from rounds_shared.markdown import safe_renderer

_BRACKETS = re.compile(r"(\[[^\[\]\n]{1,600}\])")
_OWN_COMMENT = re.compile(r"^<!-- rounds: [^\n]*-->$", re.MULTILINE)


def as_html(text: str, claims: Sequence[CheckedClaim]) -> str:
    """A citation becomes a button, with the index of its claim in `data-claim`."""
    markdown = safe_renderer()
    by_line: dict[int, list[tuple[str, int]]] = defaultdict(list)
    for index, claim in enumerate(claims):
        by_line[claim.line - 1] += [(name, index) for name in _cited_in(claim.text)]
    tokens = markdown.parse(_OWN_COMMENT.sub("", text))
    for block in (token for token in tokens if token.children):
        cited = [pair for line in range(*block.map or [0]) for pair in by_line.get(line, ())]
        _mark_up([part for part in block.children or [] if part.type == "text"], cited)
    return str(markdown.renderer.render(tokens, markdown.options, {}))


def _mark_up(texts: list[Token], cited: list[tuple[str, int]]) -> None:
    """`cited` is each citation in the claims on these texts' lines, with its claim."""
    shown = [name for text in texts for name in _cited_in(text.content)]
    # No verdict is better than another claim's.
    claims = iter(cited if shown == [name for name, _ in cited] else ())

    def citation(name: str) -> str:
        claim = f' data-claim="{found[1]}"' if (found := next(claims, None)) else ""
        return f'<button class="cite" data-id="{escape(name)}"{claim}>{escape(name)}</button>'

    def piece(part: str) -> str:
        if part.startswith("[\u26a0"):
            return f'<span class="failure">{escape(part.strip("[]"))}</span>'
        return " ".join(map(citation, _cited_in(part))) or escape(part)

    for text in texts:
        text.type, text.content = "html_inline", "".join(map(piece, _BRACKETS.split(text.content)))


def _cited_in(text: str) -> list[str]:
    """Each mention, from brackets that start with an id. Others are prose, or a failure's mark."""
    inside = (found[1:-1] for found in _BRACKETS.findall(text))
    cited = (one for one in inside if re.match(r"(?i)PMID|NCT|PMC|DOI|DOC|FDA", one))
    return [name for one in cited for name in find_ids(one)]

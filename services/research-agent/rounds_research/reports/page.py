"""A report as one HTML file that loads nothing and runs nothing. No I/O."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it.token import Token

from rounds_contracts.records import Record
from rounds_research.reports.closing import FIRST_LINE, LAST_LINE
from rounds_shared.markdown import safe_renderer

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="referrer" content="no-referrer">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark }}
body {{ font: 16px/1.55 system-ui, sans-serif; max-width: 54rem; margin: auto; padding: 1rem }}
h1, h2, h3 {{ line-height: 1.25 }}
li, p {{ overflow-wrap: anywhere }}
li {{ margin: .35rem 0 }}
pre {{ white-space: pre-wrap }}
table {{ border-collapse: collapse; font-size: .875rem; display: block; overflow-x: auto }}
th, td {{ border-bottom: 1px solid #8886; padding: .35rem .6rem; text-align: left }}
footer {{ margin-top: 2rem; font-size: .875rem }}
</style>
</head>
<body>
<main>
{body}</main>
<footer>Made with Rounds: a research aid, not medical advice.</footer>
</body>
</html>
"""


def as_html(report: str, title: str, cited: Sequence[Record]) -> str:
    """A model may copy a link or an image from a source, so only stored records are linked."""
    urls = {record.id: record.url for record in cited if record.url}
    links = urls | {f"<{url}>": url for url in urls.values()}
    names = "|".join(map(re.escape, sorted(links, key=len, reverse=True)))
    linked = re.compile(rf"(?<!\w)({names})(?![\w/-])")

    def text(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
        pieces = linked.split(tokens[index].content) if links else [tokens[index].content]
        return "".join(
            f'<a href="{escape(links[piece])}">{escape(piece.strip("<>"))}</a>'
            if place % 2
            else escape(piece)
            for place, piece in enumerate(pieces)
        )

    markdown = safe_renderer()
    markdown.add_render_rule("text", text)
    body = markdown.render(report.replace(FIRST_LINE, "").replace(LAST_LINE, ""))
    heading = re.match(r"\s*# (.+)", report)
    return _PAGE.format(title=escape(heading[1] if heading else title), body=body)

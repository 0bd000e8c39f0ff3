"""Other people's text inside our Markdown."""

import re

from markdown_it import MarkdownIt


def inert(text: str) -> str:
    """On one line, and with no link, image or HTML that a Markdown viewer would act on."""
    return re.sub(r"\\(?=[<(\\])|<(?=[A-Za-z/!?])|(?<=\])\(", r"\\\g<0>", " ".join(text.split()))


def safe_renderer() -> MarkdownIt:
    """Escapes HTML and makes no link or image, so that its output runs and loads nothing."""
    renderer = MarkdownIt("commonmark", {"html": False}).enable("table")
    return renderer.disable(["link", "image", "autolink", "reference"])

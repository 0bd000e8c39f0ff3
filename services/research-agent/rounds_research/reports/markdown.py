"""Puts a source's text into Markdown, where it stays text. No I/O."""

import re


def literal(text: str) -> str:
    """On one line, and shown exactly as it is, in a table's cell too."""
    return re.sub(r"[\\`*_\[\]<|~]|&(?=#?\w+;)", r"\\\g<0>", " ".join(text.split()))


def code(text: str) -> str:
    """Unlike `literal`, can be copied from the file as it stands."""
    text = " ".join(text.split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}"

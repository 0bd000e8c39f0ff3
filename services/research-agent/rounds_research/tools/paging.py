"""Hands a long text to a model one page at a time."""

import re

_MORE = re.compile(r"\n\[More follows: call again with offset=(\d+)\]\Z")


def page(text: str, offset: int, size: int) -> str:
    end = offset + size
    more = f"\n[More follows: call again with offset={end}]" if end < len(text) else ""
    return text[offset:end] + more


def split_page(shown: str) -> tuple[str, int | None]:
    """A page's own text, and the next page's offset if there is one."""
    more = _MORE.search(shown)
    return (shown[: more.start()], int(more[1])) if more else (shown, None)

"""Other people's text inside our Markdown."""

import re


def inert(text: str) -> str:
    """On one line, and with no link, image or HTML that a Markdown viewer would act on."""
    return re.sub(r"\\(?=[<(\\])|<(?=[A-Za-z/!?])|(?<=\])\(", r"\\\g<0>", " ".join(text.split()))

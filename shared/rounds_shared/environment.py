"""What a command must know of its environment before it pays for loading the settings."""

import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from platformdirs import user_data_path

PROVIDER_KEYS = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
# What a header can carry, less the comma.
KEY = r"[!-+\--~]+"


class SetupError(Exception):
    """Rounds cannot start. The message says what to change."""


def usual_data() -> Path:
    return user_data_path("rounds")


def is_http_url(url: str) -> bool:
    with suppress(ValueError):
        return bool(re.match(r"https?://[^/\s]", url)) and urlsplit(url).port != 0
    return False


def proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    direct = parts.hostname in ("127.0.0.1", "::1", "localhost") or proxy_bypass(parts.netloc)
    return None if direct else getproxies().get(parts.scheme)

"""Keeps a web page in the user's browser from driving this gateway."""

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from rounds_gateway.errors import response_to

# No one on the internet can make a name with one of these endings point at this machine.
_PRIVATE_ENDINGS = (".localhost", ".internal")


class SameOrigin:
    def __init__(self, app: ASGIApp, hostnames: Collection[str]) -> None:
        self._app, self._hostnames = app, hostnames

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope))
        await (response_to(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> HTTPException | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        # A page can have its own domain resolve to this machine, and so become the same origin.
        if not self._is_ours(_name(f"//{host}")):
            return HTTPException(421, "Add this host's name to ROUNDS_HOSTNAMES to use it.")
        if origin and origin.partition("://")[2] != host and _name(origin) not in self._hostnames:
            return HTTPException(403, "Requests from another site's pages are refused.")
        return None

    def _is_ours(self, name: str) -> bool:
        if "." not in name or name in self._hostnames or name.endswith(_PRIVATE_ENDINGS):
            return True
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return False
        return True


def _name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return url

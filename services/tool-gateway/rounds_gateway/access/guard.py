"""Lets a request in by its key. A route that is not named here as public needs one."""

import hashlib
import re

import structlog
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from rounds_contracts.errors import Code, RoundsError
from rounds_gateway.access.grant import TOTAL, Grant, granted
from rounds_gateway.access.rate import RateLimit
from rounds_gateway.errors import response_to
from rounds_gateway.routes import WORKSPACE
from rounds_shared.keys import EVERY
from rounds_shared.settings import Settings

log = structlog.get_logger()

# The program's own files, and whether it runs.
PUBLIC = re.compile(
    r"/|/health|/ready|/openapi\.json|/docs|/redoc|/(page|static-offline-docs)/[^/]*"
)
SHORT_KEY = 20
_IN_WORKSPACE = re.compile(WORKSPACE.format(workspace="([^/]*)"))


class Keys:
    def __init__(self, settings: Settings, rate: RateLimit | None = None) -> None:
        keys = settings.grants()
        if any(len(key) < SHORT_KEY for key in keys):
            log.warning("a key is short enough to guess: make one with `openssl rand -hex 24`")
        # Looked up by digest, so that the time taken tells nothing about a key.
        self.grants = {_digest(key): Grant(workspaces) for key, workspaces in keys.items()}
        self.rate = rate


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if PUBLIC.fullmatch(scope["path"]):
            return await self._app(scope, receive, send)
        try:
            grant = await self._admit(scope) if self._keys.grants else TOTAL
        except _RefusedError as refusal:
            response = response_to(refusal)
            response.headers.update(refusal.headers)
            return await response(scope, receive, send)
        except RoundsError as error:
            return await response_to(error)(scope, receive, send)
        token = granted.set(grant)
        try:
            return await self._app(scope, receive, send)
        finally:
            granted.reset(token)

    async def _admit(self, scope: Scope) -> Grant:
        scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
        name = _digest(key.strip())
        if scheme.lower() != "bearer" or name not in self._keys.grants:
            problem = "This key is not known." if key else "This gateway needs a key."
            message = f"{problem} Send one as `Authorization: Bearer KEY`."
            raise _RefusedError(Code.UNAUTHORIZED, message, {"WWW-Authenticate": "Bearer"})
        if (rate := self._keys.rate) and (wait := await rate.wait_for(name)):
            message = f"This key is at its limit of {rate.most:,} requests a minute."
            retry = {"Retry-After": str(wait)}
            raise _RefusedError(Code.RATE_LIMITED, f"{message} Wait {wait} s.", retry)
        grant = self._keys.grants[name]
        # /v1 and /mcp name their workspace elsewhere, and check it where they read it.
        if named := _IN_WORKSPACE.match(scope["path"]):
            grant.check(named[1])
        elif scope["path"] == "/metrics":
            grant.check(EVERY)
        return grant


class _RefusedError(RoundsError):
    def __init__(self, code: Code, message: str, headers: dict[str, str]) -> None:
        super().__init__(code, message)
        self.headers = headers


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()

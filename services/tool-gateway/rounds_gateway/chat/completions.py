"""Sends a request to whoever answers for its model, and keeps its session."""

import hashlib
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager

from rounds_contracts.errors import Code, RoundsError
from rounds_gateway.access.grant import granted
from rounds_gateway.backend import Backend
from rounds_gateway.chat import agent, request
from rounds_gateway.chat.claude import Claude
from rounds_gateway.chat.compatible import Compatible
from rounds_gateway.chat.sessions import Sessions
from rounds_gateway.chat.thoughts import Thoughts
from rounds_gateway.chat.upstream import Upstream
from rounds_shared.connections import Connections
from rounds_shared.database import promptly
from rounds_shared.models.anthropic import Anthropic
from rounds_shared.models.openai import OpenAI
from rounds_shared.tool_messages import Json

# An SDK's default is three tries of ten minutes each.
RETRY_SECONDS = 3600
NO_PROVIDER = (
    'Only the agents are models here, such as "rounds". To use a provider\'s, set ROUNDS_MODEL to '
    "anthropic:NAME or openai:NAME, with ROUNDS_MODEL_KEY or ROUNDS_MODEL_URL, and restart Rounds."
)


class Completions:
    def __init__(self, links: Connections, backend: Backend, provider: Claude | Compatible | None):
        self._links, self._backend, self._provider = links, backend, provider
        self._sessions = Sessions(links.redis, links.prefix, links.settings.session_seconds)
        self.provider_model = links.settings.model.partition(":")[2]

    @property
    def sessions(self) -> Sessions:
        """The caller's. Keys to the same workspaces share them, so a key can be replaced."""
        grant = granted.get()
        return self._sessions if grant.is_total else self._sessions.of(grant.workspaces)

    async def forget(self, workspace: str) -> bool:
        return await self._sessions.forget(workspace)

    async def start(
        self, content: bytes, headers: Mapping[str, str]
    ) -> tuple[bool, AsyncGenerator[bytes]]:
        """Whether the reply is a stream, and its bytes. No model is asked until they are read."""
        body = request.parse(content)
        options = request.read_options(body)
        if asked := agent.agent_named(options.model):
            granted.get().check(asked.workspace)
        sessions = self.sessions
        key = headers.get("idempotency-key")
        is_retry = headers.get("x-stainless-retry-count", "0") != "0"
        session = None
        if options.session_id:
            session = await sessions.open(
                options.session_id,
                _digest(f"{key}".encode() + content),
                repeated=is_retry or bool(key),
                adding=len(content),
            )
        chat = request.read_chat(body, options, session.messages if session else ())

        async def keep(message: Json) -> None:
            if session:
                workspace = asked.workspace if asked else None
                await sessions.append(session, [*body["messages"], message], workspace)

        if asked:
            turn = _digest(key.encode()) if key else await self._turn_for(content, is_retry)
            message = agent.message_for(chat, asked, turn)
            return bool(options.stream), agent.answer(self._backend, chat, message, keep)
        if self._provider is None:
            raise RoundsError(Code.NOT_FOUND, NO_PROVIDER, "model")
        model = options.model.removeprefix(f"{self._links.settings.provider}:")
        return bool(options.stream), self._provider.answer(chat, model, keep)

    async def _turn_for(self, content: bytes, is_retry: bool) -> str:
        """OpenAI's SDKs send no key, but mark a retry. The same body unmarked is asked anew."""
        key, turn = f"{self._links.prefix}:tried:{_digest(content)}", uuid.uuid4().hex
        async with promptly():
            first = await self._links.redis.set(key, turn, nx=is_retry, get=True, ex=RETRY_SECONDS)
        return str(first) if is_retry and first else turn


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


@asynccontextmanager
async def open_completions(links: Connections, backend: Backend) -> AsyncIterator[Completions]:
    settings = links.settings
    if settings.provider == "extractive":
        yield Completions(links, backend, None)
        return
    is_claude = settings.provider == "anthropic"
    dialect = Anthropic(settings) if is_claude else OpenAI(settings)
    async with aclosing(Upstream(dialect, settings)) as upstream:
        thoughts = Thoughts(links.redis, links.prefix, settings.session_seconds)
        claude = Claude(upstream, thoughts, settings.output_tokens)
        yield Completions(links, backend, claude if is_claude else Compatible(upstream))

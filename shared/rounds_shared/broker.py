"""The connection to NATS: its servers, credentials and TLS, and staying connected."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import nats.errors
import structlog
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.aio.transport import TcpTransport

from rounds_shared.settings import Settings, SetupError

log = structlog.get_logger()

CONNECT_SECONDS = 30
LEAVE_SECONDS = 2
# A silent server is left at the third, well before the command gives up on a request.
PING_SECONDS = 3

Receiver = Callable[[Msg], Awaitable[None]]


def security(settings: Settings) -> dict[str, Any]:
    """nats-py's options for what a URL cannot hold."""
    options: dict[str, Any] = {}
    if settings.nats_creds:
        options["user_credentials"] = str(settings.nats_creds)
    if settings.nats_ca or settings.nats_cert:
        try:
            options["tls"] = ssl.create_default_context(cafile=settings.nats_ca)
            if settings.nats_cert:
                options["tls"].load_cert_chain(settings.nats_cert, settings.nats_key)
        except OSError as error:
            message = f"Cannot use ROUNDS_NATS_CA, ROUNDS_NATS_CERT or ROUNDS_NATS_KEY: {error}"
            raise SetupError(message) from error
    return options


class _Client(Client):
    async def _process_op_err(self, e: Exception) -> None:
        """Before it tries another server, nats-py would wait for a silent one to take the rest."""
        link = self._transport
        if self.is_connected and isinstance(link, TcpTransport) and link._bare_io_writer:
            link._bare_io_writer.transport.abort()
        await super()._process_op_err(e)


class Broker:
    def __init__(self, url: str, service: str, options: dict[str, Any]) -> None:
        self._servers = [server.strip() for server in url.split(",") if server.strip()]
        self._service, self._options = service, options
        self._receivers: list[tuple[str, str, Receiver]] = []
        self._subscriptions: list[Subscription] = []
        self._errors: dict[str, None] = {}
        self.client = Client()
        self.listening = False

    def subscribe(self, subject: str, queue: str, receiver: Receiver) -> None:
        """Takes effect at `open`."""
        self._receivers.append((subject, queue, receiver))

    async def open(self) -> None:
        self.client = _Client()
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await self._connect()
        except (OSError, nats.errors.Error) as error:
            # The telling one is often followed by a broken pipe.
            reason = "; ".join(self._errors) or error
            raise SetupError(f"Cannot use the NATS at ROUNDS_NATS_URL: {reason}") from error
        self.listening = True
        await self._forget_errors()

    async def revive(self) -> None:
        """nats-py reconnects by itself, but gives up for good when a server sends it an error."""
        if self.listening and self.client.is_closed:
            await self.open()

    async def reachable(self) -> bool:
        with suppress(nats.errors.Error):
            if self.listening and self.client.is_connected:
                await self.client.flush(LEAVE_SECONDS)
                return True
        return False

    async def stop_listening(self) -> None:
        """Other replicas get what is sent from now on. What was already sent here still arrives."""
        leaving, self._subscriptions, self.listening = self._subscriptions, [], False
        if leaving and self.client.is_connected:
            with suppress(TimeoutError):
                async with asyncio.timeout(LEAVE_SECONDS):
                    drains = (s.drain() for s in leaving)  # type: ignore[no-untyped-call]
                    await asyncio.gather(*drains, return_exceptions=True)

    async def close(self) -> None:
        # What cannot be sent now is sent again later, from an outbox or by its asker.
        with suppress(OSError, RuntimeError):
            async with asyncio.timeout(LEAVE_SECONDS):
                await self.client.close()

    async def _connect(self) -> None:
        await self.client.connect(
            self._servers,
            name=self._service,
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            ping_interval=PING_SECONDS,
            error_cb=self._note_error,
            reconnected_cb=self._forget_errors,
            **self._options,
        )
        self._subscriptions = [
            await self.client.subscribe(subject, queue, receiver)
            for subject, queue, receiver in self._receivers
        ]
        # nats-py writes a flush's PING ahead of what it has queued, so the first proves only
        # that the subscriptions have left, and the second that they have arrived.
        await self.client.flush()
        await self.client.flush()

    async def _note_error(self, error: Exception) -> None:
        """Each is logged once in an outage, though nats-py reports every attempt."""
        reason = str(error) or type(error).__name__
        if reason not in self._errors:
            log.warning("NATS error", service=self._service, error=reason)
        self._errors[reason] = None

    async def _forget_errors(self) -> None:
        self._errors.clear()

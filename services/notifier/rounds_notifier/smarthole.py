"""SmartHole, a desktop app that routes what its user says. It is the server; Rounds connects."""

import asyncio
import hashlib
import json
import time
from collections import deque
from contextlib import aclosing
from importlib.metadata import version
from typing import Any

import aiohttp
import structlog
from pydantic import ValidationError

from rounds_contracts import subjects
from rounds_contracts.base import COORDINATOR
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.events import Event
from rounds_contracts.turns import Origin, SendMessage
from rounds_shared.connections import Connections
from rounds_shared.database import promptly
from rounds_shared.http import open_session
from rounds_shared.retry import OutsideError
from rounds_shared.tasks import Tasks

log = structlog.get_logger()

CHANNEL = "websocket"
DESCRIPTION = (
    "Medical research agents. Send questions about diseases, drugs, trials and the literature, "
    "requests to watch a topic, and answers to Rounds' questions."
)
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 30.0
# SmartHole waits 30 s for a response.
ACCEPT_SECONDS = 15
# It shows 10 pop-ups a minute, a second apart, and drops what does not fit its queue.
PER_MINUTE, GAP_SECONDS = 10, 1.0
BODY_CHARS = 2000
REMEMBER_SECONDS = 7 * 86_400
# It deletes everything from a < to the next >.
_SIGNS = {"\\<": " less than ", "<": " less than ", ">": " greater than "}

Socket = aiohttp.ClientWebSocketResponse[Any]


class SmartHole:
    name = "smarthole"

    def __init__(self, links: Connections, url: str) -> None:
        self._links, self._url = links, url
        self.workspace = links.settings.smarthole_workspace
        self._key = f"{links.prefix}:smarthole:{self.workspace}"
        self._socket: Socket | None = None
        self._sent_at: deque[float] = deque(maxlen=PER_MINUTE)
        self._asked = ""

    def wants(self, event: Event) -> bool:
        # A turn that ends in its own question has nothing more to say.
        repeats = event.status == "waiting" and event.text == self._asked
        return event.channel == CHANNEL and not repeats

    async def deliver(self, event: Event, number: int) -> None:
        redis = self._links.redis
        if (message := await redis.get(f"{self._key}:turn:{event.turn}")) is None:
            return  # SmartHole ignores what answers no recent message.
        await self._pace()
        if event.question_id:
            self._asked = event.text
            await redis.set(f"{self._key}:question", event.question_id, ex=REMEMBER_SECONDS)
        body = event.text[:BODY_CHARS]
        for sign, words in _SIGNS.items():
            body = body.replace(sign, words)
        urgent = event.kind in ("question", "approval") or event.status == "failed"
        # Two pop-ups with one title are merged, and the second is lost.
        payload = {"title": f"Rounds: {event.agent} ({number})", "body": body}
        payload["priority"] = "high" if urgent else event.priority
        await self._respond(str(message), "notification", payload)
        self._sent_at.append(time.monotonic())

    async def serve(self) -> None:
        wait = FIRST_PAUSE
        async with open_session(self._url, aiohttp.ClientTimeout(total=10)) as session:
            while True:
                try:
                    async with session.ws_connect(self._url, heartbeat=20) as socket:
                        await _register(socket)
                        self._socket, wait = socket, FIRST_PAUSE
                        await self._listen(socket)
                except (aiohttp.ClientError, OSError, OutsideError) as error:
                    if wait == FIRST_PAUSE:
                        log.warning("SmartHole is not connected", error=repr(error))
                finally:
                    self._socket = None
                await asyncio.sleep(wait)
                wait = min(2 * wait, LONGEST_PAUSE)

    async def _listen(self, socket: Socket) -> None:
        # Reading goes on while a message is handed over, so that pings are answered.
        in_order = asyncio.Lock()

        async def take(message: str, text: str) -> None:
            async with in_order:
                await self._take(message, text)

        async with aclosing(Tasks()) as tasks:
            async for frame in socket:
                match _parsed(frame):
                    case {"type": "message", "payload": {"id": str(message), "text": str(text)}}:
                        tasks.spawn(take(message, text))

    async def _take(self, message: str, text: str) -> None:
        """Acknowledges only what the interaction agent has stored."""
        try:
            await self._hand_over(message, text)
        except ValidationError as error:
            await self._respond(
                message, "reject", {"reason": str(RoundsError.invalid(error.errors()))}
            )
        except RoundsError as error:
            await self._respond(message, "reject", {"reason": str(error)})
        else:
            await self._respond(message, "ack", {})

    async def _hand_over(self, message: str, text: str) -> None:
        redis, bus = self._links.redis, self._links.bus
        turn = f"smarthole-{hashlib.sha256(json.dumps([message, text]).encode()).hexdigest()[:24]}"
        request = SendMessage(
            workspace=self.workspace,
            agent=COORDINATOR,
            id=turn,
            message=text,
            origin=Origin(channel=CHANNEL, turn=turn),
        )
        async with promptly():
            await redis.set(f"{self._key}:turn:{turn}", message, ex=REMEMBER_SECONDS)
            question = await redis.getdel(f"{self._key}:question")
        # The protocol has no replies, so the next message answers the last question, if it is open.
        for reply_to in dict.fromkeys([question, None]):
            try:
                answer = request.model_copy(update={"reply_to": reply_to})
                await bus.insist(subjects.COORDINATOR.message, answer, ACCEPT_SECONDS)
            except RoundsError as error:
                if reply_to and error.code in (Code.NOT_FOUND, Code.ALREADY_ANSWERED):
                    continue
                if error.code != Code.ID_CONFLICT:  # That is a message delivered twice.
                    raise
            return

    async def _pace(self) -> None:
        if self._sent_at:
            full = len(self._sent_at) == PER_MINUTE
            free_at = max(self._sent_at[-1] + GAP_SECONDS, self._sent_at[0] + 60 if full else 0)
            await asyncio.sleep(free_at - time.monotonic())

    async def _respond(self, message: str, kind: str, payload: dict[str, str]) -> None:
        response = {"messageId": message, "type": kind, "payload": payload}
        try:
            if self._socket is None:
                raise ConnectionError
            await self._socket.send_json({"type": "response", "payload": response})
        except (aiohttp.ClientError, OSError):
            raise OutsideError("it is not connected", retry_after=FIRST_PAUSE) from None


async def _register(socket: Socket) -> None:
    payload = {"name": "rounds", "description": DESCRIPTION, "version": version("rounds")}
    await socket.send_json({"type": "registration", "payload": payload})
    match _parsed(await socket.receive(timeout=10)):
        case {"payload": {"success": True}}:
            return
        case {"payload": {"code": code}}:
            # Such as DUPLICATE_NAME, until SmartHole notices that an old connection is dead.
            raise OutsideError(f"it refused the registration: {code}")
    raise OutsideError("it did not answer the registration")


def _parsed(frame: aiohttp.WSMessage) -> object:
    try:
        return json.loads(frame.data)
    except (ValueError, TypeError):
        return None

"""`rounds chat`: a conversation in the terminal."""

import asyncio
import signal
import sys
from contextlib import aclosing, nullcontext, suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.patch_stdout import patch_stdout

from rounds import screen
from rounds.client import CHANNEL, Client
from rounds.connecting import with_client
from rounds.conversing import converse, succeeded
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.turns import Question, Questions, Turn
from rounds_shared.settings import Settings
from rounds_shared.tasks import Tasks

WELCOME = "Ask about a topic. Ctrl-C cancels a turn or puts a question off; Ctrl-D leaves."
# No later message would fare better.
_SHUT_OUT = (Code.UNAUTHORIZED, Code.FORBIDDEN)


def chat(settings: Settings, workspace: str) -> None:
    async def run(client: Client) -> None:
        screen.note(WELCOME)
        async with aclosing(Tasks()) as tasks:
            tasks.spawn(_show_news(client))
            with suppress(EOFError):
                await _Chat(client).run()

    # Keeps news that arrives while the user types above the prompt.
    with patch_stdout(raw=True) if sys.stdin.isatty() else nullcontext():
        with_client(settings, workspace, run)


async def _show_news(client: Client) -> None:
    async for event in client.events(lambda: None):
        if event.channel != CHANNEL and event.kind in ("relay", "question", "approval"):
            screen.markdown(f"**{event.agent}:** {event.text}")


class _Chat:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._prompt: PromptSession[str] | None = PromptSession() if sys.stdin.isatty() else None
        self._put_off: set[str] = set()

    async def run(self) -> None:
        while True:
            try:
                await self._exchange()
            except RoundsError as error:
                if error.code in _SHUT_OUT:
                    raise
                screen.error(str(error))

    async def _exchange(self) -> None:
        question = await self._open_question()
        if question:
            screen.markdown(f"**{question.agent} asks:** {question.text}")
        try:
            text = await self._read("answer> " if question else "> ")
        except KeyboardInterrupt:
            self._put_off.update([question.id] if question else [])
            return
        if text.strip():
            reply_to = question.id if question else None
            turn = asyncio.create_task(
                converse(self._client, text, reply_to, screen.progress, _show)
            )
            asyncio.get_running_loop().add_signal_handler(signal.SIGINT, turn.cancel)
            await asyncio.wait([turn])
            asyncio.get_running_loop().remove_signal_handler(signal.SIGINT)
            if not turn.cancelled():
                turn.result()

    async def _open_question(self) -> Question | None:
        try:
            questions = Questions(**await self._client.request("GET", "/questions")).questions
        except RoundsError as error:
            if error.code in _SHUT_OUT:
                raise
            return None
        return next((q for q in questions if q.id not in self._put_off), None)

    async def _read(self, prompt: str) -> str:
        if self._prompt:
            return await self._prompt.prompt_async(prompt)
        if line := await asyncio.to_thread(sys.stdin.readline):
            return line.strip()
        raise EOFError


def _show(turn: Turn) -> None:
    if not succeeded(turn):
        screen.error(turn.message)
    elif turn.message not in [question.text for question in turn.questions]:
        screen.markdown(turn.message)
        if turn.sources:
            screen.say(screen.sources(turn))

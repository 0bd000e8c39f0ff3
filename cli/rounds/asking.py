"""One message and its outcome, with progress on the way. Imports nothing heavy: see `line`."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from rounds import screen
from rounds.line import Line
from rounds_contracts.names import readable_folder

if TYPE_CHECKING:
    from rounds_contracts.turns import SavedFile, Turn

# Progress is shown if the feed is there, but the answer never waits long for it.
FEED_SECONDS = 2


class Exchange:
    def __init__(
        self, line: Line, on_event: Callable[[Any], None], on_turn: Callable[[Any], None]
    ) -> None:
        self._line, self._on_event, self._on_turn = line, on_event, on_turn
        self._id = os.urandom(16).hex()
        self._listening, self._ended, self._over = Event(), Event(), Event()

    def run(self, question: str, reply_to: str | None) -> bool:
        """Whether the turn and its late delegates succeeded."""
        Thread(target=self._follow, daemon=True).start()
        try:
            self._listening.wait(FEED_SECONDS)
            self._line.send(self._id, question, reply_to, self._over)
            turn = self._line.finished(None, self._id, self._over)
            self._ended.wait(FEED_SECONDS)
            outcomes = [self._tell(turn)]
            for late in turn.pending:
                screen.note(f"Waiting for {late.agent}…")
                outcomes.append(self._tell(self._line.finished(late.agent, late.turn, self._over)))
            return all(outcomes)
        finally:
            self._over.set()

    def cancel(self) -> None:
        """The turn, and what it delegated."""
        self._over.set()
        if self._line.cancel(self._id):
            screen.note("Cancelled.")
        else:
            screen.error("Rounds did not confirm the cancellation, so the turn may go on.")

    def _follow(self) -> None:
        for event in self._line.events(self._listening, self._over):
            if event.turn == self._id and not self._over.is_set():
                self._on_event(event)
                if event.kind == "turn":
                    self._ended.set()

    def _tell(self, turn: "Turn") -> bool:
        if not self._over.is_set():
            self._on_turn(turn)
        return succeeded(turn)


def succeeded(turn: "Turn") -> bool:
    return turn.status not in ("failed", "cancelled")


def ask(line: Line, files: Path | None, question: str, reply_to: str | None, as_json: bool) -> int:
    """The exit code. `files` is the file store, if that is a folder of this machine."""

    def where(file: "SavedFile") -> str:
        path = files and files / readable_folder(line.workspace, file.agent) / file.path
        url = f"{line.base}/agents/{file.agent}/files/{quote(file.path)}"
        return str(path) if path and path.exists() else url

    def present(turn: "Turn") -> None:
        if as_json:
            print(json.dumps(turn), flush=True)
        elif succeeded(turn):
            screen.note("")
            screen.say(screen.outcome(turn, line.workspace, where))
        else:
            screen.error(screen.outcome(turn, line.workspace, where))

    exchange = Exchange(line, (lambda _: None) if as_json else screen.progress, present)
    try:
        return int(not exchange.run(question, reply_to))
    except KeyboardInterrupt:
        exchange.cancel()
        raise

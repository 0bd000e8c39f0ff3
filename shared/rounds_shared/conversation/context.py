"""What a model sees of a journal, kept up to date one new entry at a time."""

from collections.abc import Iterable
from dataclasses import dataclass

from rounds_shared.conversation.entries import (
    AssistantEntry,
    Entry,
    SummaryEntry,
    ToolEntry,
    UserEntry,
    request_of,
)

BYTES_PER_TOKEN = 4
# The results of one reply's calls may fill this part of the context together.
RESULTS_SHARE = 0.3
WITHHELD = "[Not shown, because Rounds crashed while working on it.]"

Shown = UserEntry | AssistantEntry | ToolEntry


@dataclass(frozen=True, slots=True)
class Seen:
    position: int
    entry: Shown
    tokens: int


class Context:
    """`view` only grows until a summary replaces its start, which also changes `epoch`.

    After a turn that crashed, its last entries are replaced too.
    """

    def __init__(self, start: int, limit: int) -> None:
        self.limit = limit
        self.end = start
        self.view: list[Seen] = []
        self.tokens = 0
        self.epoch = 0
        self.kept_from = start
        self.turn: list[Entry] = []
        self.turn_start = start
        self.wire: object = None
        """The model back end's serialised copy of `view`."""
        self._calls = 1

    def extend(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if request_of(entry):
                self.turn, self.turn_start = [], self.end
            if entry.turn is not None:
                self.turn.append(entry)
            if entry.role == "system":
                self._summarise(entry)
            else:
                if entry.role == "assistant" and entry.crashed:
                    self._withhold_unanswered()
                self._show(self._for_model(entry))
            self.end += 1

    def is_request(self, seen: Seen) -> bool:
        """The current turn's message, which no summary replaces."""
        return seen.position == self.turn_start and isinstance(seen.entry, UserEntry)

    def _for_model(self, entry: Shown) -> Shown:
        if entry.role == "assistant":
            self._calls = len(entry.tool_calls) or 1
            return entry
        if entry.request and entry.request.tools:
            # They count for no tokens here, so every turn's would pile up until the next summary.
            request = entry.request.model_copy(update={"tools": []})
            entry = entry.model_copy(update={"request": request})
        if entry.role == "user":
            content = entry.content + _questions_note(entry)
        else:
            content = clip(entry.content, int(self.limit * RESULTS_SHARE / self._calls))
        return entry if content == entry.content else entry.model_copy(update={"content": content})

    def _show(self, entry: Shown) -> None:
        tokens = tokens_in(text_of(entry))
        self.view.append(Seen(self.end, entry, tokens))
        self.tokens += tokens

    def _withhold_unanswered(self) -> None:
        """The turn's message or last results may be what crashed it, and would crash the next."""
        for index in reversed(range(len(self.view))):
            seen = self.view[index]
            if seen.entry.role == "assistant" or seen.position < self.turn_start:
                break
            entry = seen.entry.model_copy(update={"content": WITHHELD})
            self.view[index] = Seen(seen.position, entry, tokens_in(WITHHELD))
            self.tokens += self.view[index].tokens - seen.tokens
        self.wire = None

    def _summarise(self, summary: SummaryEntry) -> None:
        older = self.view[1:] if self.epoch else self.view
        kept = [s for s in older if s.position >= summary.keep_from or self.is_request(s)]
        self.view, self.tokens = [], sum(seen.tokens for seen in kept)
        self._show(UserEntry(content=f"Summary of the conversation so far:\n{summary.content}"))
        self.view += kept
        self.epoch, self.kept_from, self.wire = self.end, summary.keep_from, None


def text_of(entry: Shown) -> str:
    if entry.role != "assistant" or not entry.tool_calls:
        return entry.content
    calls = (f"\n{call.function.name}({call.function.arguments})" for call in entry.tool_calls)
    return entry.content + "".join(calls)


def tokens_in(text: str) -> int:
    """An estimate: only the provider has its tokenizer."""
    return len(text.encode()) // BYTES_PER_TOKEN + 4


def clip(text: str, tokens: int) -> str:
    encoded, room = text.encode(), tokens * BYTES_PER_TOKEN
    if len(encoded) <= room:
        return text
    mark = " [cut: too long for the context]"
    return encoded[: max(0, room - len(mark))].decode(errors="ignore") + mark


def _questions_note(entry: UserEntry) -> str:
    request = entry.request
    if request and request.answers:
        return f"\n\n[This answers your question: {request.answers.text}]"
    if request and request.open_questions:
        lines = (f"\n- id {q.id}, asked by {q.agent}: {q.text}" for q in request.open_questions)
        return f"\n\n[Open questions, which this message may answer:{''.join(lines)}]"
    return ""

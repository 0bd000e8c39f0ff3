"""Pairs each result with its call, by id, within the turn that made the call."""

from collections.abc import Iterable

from rounds_shared.tool_messages.rules import Faults, Role, Rule
from rounds_shared.tool_messages.shapes import Message, Step

ID_CHARS_SHOWN = 64


def correlate(messages: Iterable[Message], faults: Faults) -> list[Step]:
    """The steps are sound only if `faults.check()` then passes."""
    steps: list[Step] = []
    run: _Run | None = None
    start = 0
    for index, message in enumerate(messages):
        if message.role == Role.TOOL:
            run = run or _Run(steps[-1] if steps else Step(Message(Role.USER, "")), start, faults)
            run.add(index, message)
            continue
        _close(run, steps, start, faults)
        steps.append(Step(message))
        run, start = None, index
    _close(run, steps, start, faults)
    return steps


def _close(run: "_Run | None", steps: list[Step], start: int, faults: Faults) -> None:
    if steps and steps[-1].message.calls:
        (run or _Run(steps[-1], start, faults)).close()


class _Run:
    """The results that follow one message, which is at `index`."""

    def __init__(self, step: Step, index: int, faults: Faults) -> None:
        self._step, self._index, self._faults = step, index, faults
        self._results: dict[str, Message | None] = {call.id: None for call in step.message.calls}

    def add(self, index: int, result: Message) -> None:
        if result.answers is None:
            return  # Validation has reported it.
        if result.answers not in self._results:
            why = f"the turn before it made no call with the id {result.answers[:ID_CHARS_SHOWN]!r}"
            self._faults.at(index, ".tool_call_id", Rule.UNKNOWN_CALL_ID, why)
        elif self._results[result.answers]:
            why = "this call already has a result"
            self._faults.at(index, ".tool_call_id", Rule.DUPLICATE_RESULT, why)
        else:
            self._results[result.answers] = result

    def close(self) -> None:
        self._step.results = results = []
        for place, call in enumerate(self._step.message.calls):
            if result := self._results[call.id]:
                results.append(result)
            elif call.id:
                why = "this call needs a tool message before any other kind"
                self._faults.at(self._index, f".tool_calls[{place}].id", Rule.UNANSWERED_CALL, why)

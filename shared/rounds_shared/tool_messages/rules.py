"""The roles, the rules, and the one error."""

from enum import StrEnum

from rounds_contracts.errors import Fault

MOST_FAULTS = 1000


class Role:
    """Plain strings, since an enum's lookup would be much of what a message costs."""

    SYSTEM = "system"
    DEVELOPER = "developer"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"


INSTRUCTING = (Role.SYSTEM, Role.DEVELOPER)
ROLES = (*INSTRUCTING, Role.USER, Role.ASSISTANT, Role.TOOL)


class Rule(StrEnum):
    """What a fault breaks. Its value is the error's `code`."""

    INVALID_VALUE = "invalid_value"
    INVALID_TYPE = "invalid_type"
    INVALID_CONTENT = "invalid_content"
    EMPTY_ARRAY = "empty_array"
    INVALID_CALL_ID = "invalid_tool_call_id"
    MISSING_CALL_ID = "missing_tool_call_id"
    UNKNOWN_CALL_ID = "unknown_tool_call_id"
    DUPLICATE_RESULT = "duplicate_tool_result"
    UNANSWERED_CALL = "unanswered_tool_call"


class InvalidMessagesError(ValueError):
    """Holds every fault, the first one met first. None of them repeats a message's content."""

    def __init__(self, faults: list[Fault]) -> None:
        super().__init__(f"{faults[0].param}: {faults[0].message}")
        self.faults = faults


class Faults:
    """Collects a request's faults. Its first `stored` messages come from a session."""

    def __init__(self, stored: int = 0) -> None:
        self._stored = stored
        self._found: list[Fault] = []

    def add(self, param: str, rule: Rule, why: str) -> None:
        self._found.append(Fault(param=param, code=rule.value, message=why))
        if len(self._found) == MOST_FAULTS:
            self.check()

    def at(self, index: int, field: str, rule: Rule, why: str) -> None:
        """A fault in one message's field."""
        if index < self._stored:
            self.add(f"session.messages[{index}]{field}", rule, why)
        else:
            self.add(f"messages[{index - self._stored}]{field}", rule, why)

    def check(self) -> None:
        if self._found:
            raise InvalidMessagesError(self._found)

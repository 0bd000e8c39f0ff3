"""Whether a data folder's stack is running. A lock says so, since no crash can leave one held."""

import fcntl
import hashlib
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING

from rounds_shared.environment import PROVIDER_KEYS, SetupError

if TYPE_CHECKING:
    from rounds_shared.settings import Settings

# A stack that was killed keeps the lock until its Redis has saved and gone.
CLAIM_SECONDS = 3
_NOT_THE_STACKS = {f"ROUNDS_{name}" for name in ("DATA", "HOST", "PORT", "URL", "KEY")}
_OTHERS = ("SEED_PHRASE", *PROVIDER_KEYS.values())


@dataclass
class State:
    pid: int
    url: str | None = None
    """Unset until the stack is ready."""
    settings: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)


def fingerprints(settings: "Settings") -> dict[str, str]:
    """Of the settings' values, however they were spelled."""
    values: dict[str, object] = {}
    for name, value in settings:
        is_secret = hasattr(value, "get_secret_value")
        values[f"ROUNDS_{name.upper()}"] = value.get_secret_value() if is_secret else value
    values["SEED_PHRASE"] = os.environ.get("SEED_PHRASE")
    if variable := PROVIDER_KEYS.get(settings.provider):
        values[variable] = os.environ.get(variable)
    return _marks(values)


def variables() -> dict[str, str]:
    """Fingerprints of the variables that are set, as they are spelled."""
    return _marks(
        {
            name: value
            for name, value in os.environ.items()
            if value and (name.upper().startswith("ROUNDS_") or name in _OTHERS)
        }
    )


def _marks(values: Mapping[str, object]) -> dict[str, str]:
    """Enough to tell that a value has changed, and too little to recover a secret."""
    return {
        name: hashlib.sha256(repr(value).encode()).hexdigest()[:4]
        for name, value in values.items()
        if name not in _NOT_THE_STACKS
    }


@contextmanager
def claimed(data: Path) -> Iterator[int]:
    """Gives the lock's descriptor. While a server that inherits it lives, the lock is held."""
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (data / "stack.lock").open("a") as lock:
        deadline = time.monotonic() + CLAIM_SECONDS
        while not _take(lock, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise SetupError(
                    f"Rounds is already running on {data}. Stop it with `rounds down`."
                )
            time.sleep(0.05)
        write(data, State(pid=os.getpid()))
        try:
            yield lock.fileno()
        finally:
            (data / "stack.json").unlink(missing_ok=True)


def write(data: Path, state: State) -> None:
    draft = data / "stack.json.new"
    draft.write_text(json.dumps(asdict(state)))
    draft.replace(data / "stack.json")


def is_locked(data: Path) -> bool:
    try:
        with (data / "stack.lock").open() as lock:
            return not _take(lock, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def read(data: Path) -> State | None:
    """None unless a stack is running or starting."""
    try:
        stored = json.loads((data / "stack.json").read_bytes())
        # A stack of another release may have written other fields.
        state = State(**{k: v for k, v in stored.items() if k in State.__annotations__})
        os.kill(state.pid, 0)
    except (FileNotFoundError, ProcessLookupError, ValueError, TypeError):
        return None
    return state if is_locked(data) else None


def _take(lock: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

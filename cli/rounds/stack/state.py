"""Whether a data folder's stack is running. A lock says so, since no crash can leave one held."""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pydantic import BaseModel, SecretStr, ValidationError

from rounds_shared.settings import PROVIDER_KEYS, Settings, SetupError

# A stack that was killed keeps the lock until its Redis has saved and gone.
CLAIM_SECONDS = 3
_NOT_THE_STACKS = {"data", "host", "port", "url"}


class State(BaseModel):
    pid: int
    url: str | None = None
    """Unset until the stack is ready."""
    settings: dict[str, str] = {}


def fingerprints(settings: Settings) -> dict[str, str]:
    """Enough to tell that a setting has changed, and too little to recover a secret."""
    values = {
        f"ROUNDS_{name.upper()}": value.get_secret_value()
        if isinstance(value, SecretStr)
        else value
        for name, value in settings
        if name not in _NOT_THE_STACKS
    }
    values["SEED_PHRASE"] = os.environ.get("SEED_PHRASE")
    if variable := PROVIDER_KEYS.get(settings.provider):
        values[variable] = os.environ.get(variable)
    return {k: hashlib.sha256(repr(v).encode()).hexdigest()[:4] for k, v in values.items()}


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
    draft.write_text(state.model_dump_json())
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
        state = State.model_validate_json((data / "stack.json").read_bytes())
        os.kill(state.pid, 0)
    except (FileNotFoundError, ProcessLookupError, ValidationError):
        return None
    return state if is_locked(data) else None


def _take(lock: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

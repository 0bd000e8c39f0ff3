"""Finds, starts and stops the stack that runs in the background."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from rounds import screen
from rounds.stack import programs, servers, state
from rounds_shared.http import local_url
from rounds_shared.settings import Settings, SetupError

START_SECONDS = 120
STOP_SECONDS = 30


def gateway(settings: Settings) -> str:
    """The URL of the gateway to use, which is started if none is running."""
    if settings.url:
        return settings.url
    found = state.read(settings.data)
    if found and found.url:
        _check_settings(found, settings)
        return found.url
    usual = local_url(settings.host, settings.port)
    taken = servers.accepts(urlsplit(usual).hostname or "", settings.port)
    if taken and settings.nats_url and not found:
        return usual  # Its services were started one by one, with these same settings.
    url = _start(settings, any_port=taken and "port" not in settings.model_fields_set)
    screen.note(f"Started Rounds in the background at {url}. Stop it with `rounds down`.")
    return url


def stop(data: Path) -> bool:
    found = state.read(data)
    if found is None:
        return False
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(found.pid, number)
        deadline = time.monotonic() + STOP_SECONDS
        while time.monotonic() < deadline:
            if not state.is_locked(data):
                return True
            time.sleep(0.05)
    raise SetupError(f"Rounds (process {found.pid}) did not stop.")


def _start(settings: Settings, *, any_port: bool) -> str:
    # Here, where the user can see why the first start takes longer.
    outside = {programs.NATS: settings.nats_url, programs.REDIS: settings.redis_url}
    programs.obtain([name for name, url in outside.items() if not url])
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    log = settings.data / "stack.log"
    with log.open("ab") as output:
        written = output.tell()
        process = subprocess.Popen(
            # -P keeps a file or folder in the current directory from shadowing a package.
            [sys.executable, "-P", "-m", "rounds", "up", *(["--port", "0"] if any_port else [])],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        # It may be another command's stack, started at the same moment.
        found = state.read(settings.data)
        if found and found.url:
            # If ours is still waiting for the lock, it must not start once the other stops.
            if found.pid != process.pid:
                process.terminate()
            return found.url
        if not found and process.poll() is not None:
            break
        time.sleep(0.05)
    said = log.read_bytes()[written:].decode(errors="replace").strip().rpartition("\n")[2]
    raise SetupError(f"{said.removeprefix('Error: ') or 'Rounds did not start.'} (Log: {log})")


def _check_settings(found: state.State, settings: Settings) -> None:
    wanted = state.fingerprints(settings)
    given = [name for name in wanted if os.environ.get(name)]
    if changed := [name for name in given if found.settings.get(name) != wanted[name]]:
        advice = f"Rounds was started with another {', '.join(changed)}. Run `rounds down` first."
        # These decide who sees the question.
        if any(name.endswith(("_SOURCES", "_MODEL", "_URL")) for name in changed):
            raise SetupError(advice)
        screen.note(advice)

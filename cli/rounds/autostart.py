"""`rounds autostart`: a user service, so that watches outlive a reboot."""

import json
import os
import plistlib
import re
import subprocess
import sys
from pathlib import Path

from platformdirs import user_config_path

from rounds import screen
from rounds.stack import background
from rounds_shared.settings import Settings, SetupError

LABEL = "rounds"
COMMAND = [sys.executable, "-P", "-m", "rounds", "up"]
_KEPT = re.compile(
    r"(ROUNDS|AWS|OTEL)_.*|(ANTHROPIC|OPENAI)_API_KEY|SEED_PHRASE|PATH|(?i:(https?|no)_proxy)"
    r"|SSL_CERT_(FILE|DIR)"
)


def autostart(settings: Settings, *, remove: bool) -> None:
    is_mac = sys.platform == "darwin"
    if is_mac:
        file = Path.home() / f"Library/LaunchAgents/{LABEL}.plist"
        start, stop = (["launchctl", verb, "-w", str(file)] for verb in ("load", "unload"))
    else:
        file = user_config_path("systemd") / f"user/{LABEL}.service"
        start, stop = (
            ["systemctl", "--user", v, "--now", file.name] for v in ("enable", "disable")
        )
    if file.exists():
        _run(stop, must_work=False)
        file.unlink()
    if remove:
        screen.say("Rounds no longer starts by itself.")
        return
    kept = {name: value for name, value in os.environ.items() if _KEPT.fullmatch(name)}
    kept["ROUNDS_DATA"] = str(settings.data)
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)  # For the log.
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(mode=0o600)  # It may hold keys.
    file.write_bytes(_plist(kept, settings.data) if is_mac else _unit(kept, settings.data).encode())
    background.stop(settings.data)
    _run(start, must_work=True)
    screen.say(f"Rounds now starts when you log in, with the present settings. They are in {file}")
    if not is_mac:
        screen.say("To start it at boot instead: loginctl enable-linger")


def _unit(environment: dict[str, str], data: Path) -> str:
    def quoted(text: str) -> str:
        return json.dumps(text.replace("%", "%%"), ensure_ascii=False)

    lines = [
        "[Unit]\nDescription=Rounds research agents\n\n[Service]",
        f"ExecStart={' '.join(quoted(part.replace('$', '$$')) for part in COMMAND)}",
        *(f"Environment={quoted(f'{name}={value}')}" for name, value in environment.items()),
        f"StandardError=append:{str(data / 'stack.log').replace('%', '%%')}",
        # Only Rounds gets the signal, so that it hands over its turns before its servers stop.
        "KillMode=mixed\nRestart=on-failure\nRestartSec=10\n\n[Install]\nWantedBy=default.target\n",
    ]
    return "\n".join(lines)


def _plist(environment: dict[str, str], data: Path) -> bytes:
    job = {"Label": LABEL, "ProgramArguments": COMMAND, "EnvironmentVariables": environment}
    running = {"RunAtLoad": True, "KeepAlive": {"SuccessfulExit": False}}
    return plistlib.dumps({**job, **running, "StandardErrorPath": str(data / "stack.log")})


def _run(command: list[str], *, must_work: bool) -> None:
    try:
        subprocess.run(command, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        if must_work:
            said = str(getattr(error, "stderr", None) or error).strip()
            raise SetupError(f"`{' '.join(command)}` failed: {said}") from error

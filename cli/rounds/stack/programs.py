"""Finds nats-server and redis-server, or gets them without root."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_cache_path

from rounds import screen
from rounds_shared.settings import SetupError

NATS, REDIS = "nats-server", "redis-server"
OLDEST = {NATS: (2, 9), REDIS: (7, 0)}
_DEBIAN = {NATS: "nats-server", REDIS: "redis-tools"}
_HOMEBREW = {NATS: "nats-server", REDIS: "redis"}
FETCH_SECONDS = 600


@dataclass(frozen=True)
class Program:
    path: Path
    environment: dict[str, str] = field(default_factory=dict)


def obtain(names: list[str]) -> dict[str, Program]:
    cache = user_cache_path("rounds")
    found = {name: _find(name, cache) for name in names}
    if not all(found.values()):
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / "fetch.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if missing := [name for name in names if not _find(name, cache)]:
                _fetch(missing, cache)
        found = {name: _find(name, cache) for name in names}
    if missing := [name for name in names if not found[name]]:
        raise _to_install(
            missing, "The packages that this system offers are too old or do not run."
        )
    return {name: program for name, program in found.items() if program}


def _find(name: str, cache: Path) -> Program | None:
    # Debian puts nats-server in /usr/sbin, which is not on a user's PATH.
    installed = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    candidates = [Program(Path(installed))] if installed else []
    for root in sorted(cache.glob("programs-*"), reverse=True):
        libraries = os.pathsep.join(map(str, [*root.glob("usr/lib/*-*"), *root.glob("lib/*-*")]))
        environment = {"LD_LIBRARY_PATH": libraries} if libraries else {}
        candidates += [Program(path, environment) for path in root.glob(f"usr/*bin/{name}")]
    return next((found for found in candidates if _version(found) >= OLDEST[name]), None)


def _version(program: Program) -> tuple[int, ...]:
    try:
        said = _run([program.path, "--version"], env=os.environ | program.environment)
    except (OSError, subprocess.SubprocessError):
        return ()
    found = re.search(r"(\d+)\.(\d+)", said)
    return tuple(map(int, found.groups())) if found else ()


def _fetch(names: list[str], cache: Path) -> None:
    try:
        if shutil.which("apt-get") and shutil.which("dpkg"):
            screen.note(f"Getting {' and '.join(names)} from the system's packages, into {cache}")
            _unpack_debian([_DEBIAN[name] for name in names], cache)
        elif shutil.which("brew"):
            screen.note(f"Installing {' and '.join(names)} with Homebrew")
            _run(["brew", "install", *(_HOMEBREW[name] for name in names)])
        else:
            raise _to_install(names, "Neither apt-get nor Homebrew is here to get it with.")
    except subprocess.SubprocessError as error:
        said = str(getattr(error, "stderr", "") or error).strip().splitlines()[-1]
        raise _to_install(names, f"Getting it failed: {said}") from error


def _unpack_debian(packages: list[str], cache: Path) -> None:
    """apt verifies and downloads them, with whatever libraries they need, into private folders."""
    with tempfile.TemporaryDirectory(dir=cache) as name:
        work = Path(name)
        for folder in ("lists/partial", "cache/archives/partial"):
            (work / folder).mkdir(parents=True)
        options = [
            f"Dir::State::Lists={work}/lists",
            f"Dir::Cache={work}/cache",
            "Debug::NoLocking=1",
        ]
        apt = ["apt-get", "-qq", *(f"-o{option}" for option in options)]
        # One broken repository fails the update, though the others may have the packages.
        with suppress(subprocess.CalledProcessError):
            _run([*apt, "update"])
        _run(
            [
                *apt,
                "install",
                "--download-only",
                "--reinstall",
                "--no-install-recommends",
                *packages,
            ]
        )
        root = work / "root"
        for package in work.glob("cache/archives/*.deb"):
            _run(["dpkg", "-x", package, root])
        # Debian ships one Redis program, which acts by the name that it is called with.
        if (root / "usr/bin/redis-check-rdb").exists():
            (root / "usr/bin" / REDIS).symlink_to("redis-check-rdb")
        root.rename(cache / f"programs-{work.name}")


def _run(command: Sequence[str | Path], env: dict[str, str] | None = None) -> str:
    return subprocess.run(
        command,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
        timeout=FETCH_SECONDS,
    ).stdout


def _to_install(names: list[str], why: str) -> SetupError:
    wanted = " and ".join(f"{n} {'.'.join(map(str, OLDEST[n]))} or later" for n in names)
    advice = "Put it on PATH, or set ROUNDS_NATS_URL and ROUNDS_REDIS_URL to servers of your own."
    return SetupError(f"Rounds needs {wanted}. {why} {advice}")

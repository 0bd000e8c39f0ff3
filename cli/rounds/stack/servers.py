"""The embedded NATS and Redis: on free loopback ports, with generated secrets."""

import os
import secrets
import signal
import socket
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from rounds.stack.programs import Program
from rounds_shared.settings import SetupError

START_SECONDS = 30
STOP_SECONDS = 30
# Becomes the server, after leaving behind a reader of our pipe. The pipe closes however we end,
# even by kill -9, and the reader then stops the server.
_TIED = 'exec 3<&0; (read _ <&3; kill $$ 2>/dev/null) & exec "$@" </dev/null 3<&-'


@dataclass
class Server:
    program: Program
    arguments: list[str]
    folder: Path
    port: int
    url: str
    inherit: tuple[int, ...] = ()
    process: subprocess.Popen[bytes] | None = None

    @property
    def alive(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start(self) -> None:
        self._forget()
        with (self.folder / "server.log").open("wb") as log:
            self.process = subprocess.Popen(
                ["/bin/sh", "-c", _TIED, "sh", self.program.path, *self.arguments],
                cwd=self.folder,
                env=os.environ | self.program.environment | {"LC_ALL": "C"},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=self.inherit,
                # Ctrl-C must stop the services first, and the servers after them.
                start_new_session=True,
            )
        deadline = time.monotonic() + START_SECONDS
        while not accepts("127.0.0.1", self.port):
            if not self.alive or time.monotonic() > deadline:
                self.stop()
                said = (self.folder / "server.log").read_text(errors="replace").splitlines()[-3:]
                raise SetupError(f"{self.program.path.name} did not start: {' '.join(said)}")
            time.sleep(0.01)

    def stop(self) -> None:
        if self.process and self.alive:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(STOP_SECONDS)
        self._forget()

    def _forget(self) -> None:
        """Ends the server and its reader, which would otherwise signal a reused process id."""
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()
            self.process = None


def nats(program: Program, folder: Path) -> Server:
    port, secret = free_port(), secrets.token_hex(24)
    _configure(folder, f'listen: "127.0.0.1:{port}"\nauthorization {{ token: "{secret}" }}\n')
    # One thread carries far more than one machine's services send, and wakes no others to do it.
    program = replace(program, environment=program.environment | {"GOMAXPROCS": "1"})
    return Server(program, ["-c", "server.conf"], folder, port, f"nats://{secret}@127.0.0.1:{port}")


def redis(program: Program, folder: Path) -> Server:
    port, secret = free_port(), secrets.token_hex(24)
    durable = 'appendonly yes\nappendfsync always\nsave ""\nmaxmemory-policy noeviction\n'
    _configure(folder, f"bind 127.0.0.1\nport {port}\nrequirepass {secret}\n{durable}")
    return Server(program, ["server.conf"], folder, port, f"redis://:{secret}@127.0.0.1:{port}")


def _configure(folder: Path, text: str) -> None:
    """In a private folder, since a command line is visible to the machine's other users."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "server.conf").touch(mode=0o600)
    (folder / "server.conf").write_text(text)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def accepts(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True

"""What it takes to back up, restore and delete a large workspace. See docs/backup.md."""

import argparse
import io
import json
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import sides
from library import shuffled, write_ris
from workload import AGENT, QUESTION

from rounds.stack import servers
from rounds_contracts.workspaces import BACKUP_BYTES, UNPACKED_BYTES

ROUNDS = (sys.executable, "-m", "rounds")


class Stack:
    def __init__(self, url: str, pid: int) -> None:
        self.url, self._process = url, psutil.Process(pid)

    def measure(self, what: str, *arguments: object, code: int = 0) -> None:
        """Runs the command as a user does. Memory is sampled every 20 ms."""
        before = services = self._process.memory_info().rss
        began, own = time.perf_counter(), 0
        with sides.started(*ROUNDS, *arguments, url=self.url) as command:
            while command.poll() is None:
                services = max(services, self._process.memory_info().rss)
                with suppress(psutil.Error):
                    own = max(own, psutil.Process(command.pid).memory_info().rss)
                time.sleep(0.02)
            took, said = time.perf_counter() - began, command.stdout.read()
        assert command.returncode == code, said
        print(
            f"{what}: {took:.1f} s; services {before >> 20} to {services >> 20} MB, "
            f"command {own >> 20} MB. {said.splitlines()[-1]}",
            flush=True,
        )

    def contents(self) -> list[Any]:
        paths = ["agents", "messages?limit=1", "library?q=mammography", f"agents/{AGENT}/files"]
        return [sides.request(self.url, f"large/{path}") for path in paths]


@contextmanager
def running(folder: Path, model_url: str) -> Iterator[Stack]:
    port = servers.free_port()
    settings = {"data": folder, "port": port, "sources": "library", "model_url": model_url}
    with sides.started(*ROUNDS, "up", model="openai:instant", **settings) as process:
        assert any("is running" in line for line in process.stdout)
        yield Stack(f"http://127.0.0.1:{port}", process.pid)


def write_bomb(path: Path, backup: Path) -> Path:
    """Its manifest owns up to as many bytes as are allowed, and its first part is all zeros."""
    with zipfile.ZipFile(backup) as real:
        manifest = json.loads(real.read("manifest.json"))
    for name, part in manifest["parts"].items():
        part["bytes"] = UNPACKED_BYTES if name == "interaction-agent" else 0
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
        bomb.writestr("manifest.json", json.dumps(manifest))
        with bomb.open("interaction-agent.jsonl", "w", force_zip64=True) as member:
            for _ in range(UNPACKED_BYTES >> 20):
                member.write(bytes(2**20))
    return path


def write_oversize(path: Path) -> Path:
    with io.FileIO(path, "w") as file:
        file.truncate(BACKUP_BYTES + 1)
    return path


def main(corpus: list[Any], records: int, turns: int, folder: Path) -> None:
    backup, library = folder / "large.zip", folder / "library.ris"
    with sides.model() as model_url:
        with running(folder / "old", model_url) as old:
            old.measure("Import", "add", write_ris(library, shuffled(corpus, records)), "-wlarge")
            sides.request(old.url, "large/agents", {"name": AGENT})
            for _ in range(turns):
                turn = sides.request(old.url, "large/message", {"message": QUESTION})
                assert turn["status"] == "done", turn
            contents = old.contents()
        # Started again, since Python keeps the memory that the import took.
        with running(folder / "old", model_url) as old:
            old.measure("Backup", "backup", backup, "-wlarge")
        with running(folder / "new", model_url) as new:
            new.measure("Restore", "restore", backup)
            began = time.perf_counter()
            assert new.contents() == contents
            print(f"Searched {time.perf_counter() - began:.1f} s later")
            new.measure("Deletion", "delete", "-wlarge", "--yes")
        with running(folder / "empty", model_url) as empty:
            empty.measure("Too large", "restore", write_oversize(folder / "over.zip"), code=1)
            empty.measure("Bomb", "restore", write_bomb(folder / "bomb.zip", backup), code=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pubmedqa", type=Path, help="JSON Lines with sections, to make records of")
    parser.add_argument("--records", type=int, default=20_000)
    parser.add_argument("--turns", type=int, default=1000)
    options = parser.parse_args()
    abstracts = [json.loads(line) for line in options.pubmedqa.read_bytes().splitlines()]
    with tempfile.TemporaryDirectory() as scratch:
        main(abstracts, options.records, options.turns, Path(scratch))

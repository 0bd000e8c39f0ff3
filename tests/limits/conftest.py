import subprocess
from contextlib import suppress

import pytest
import structlog


class Disk:
    """A small file system of the test's own."""

    def __init__(self, folder):
        self.folder, self._filler = folder, folder / "filler"

    def fill(self, leaving=0):
        with self._filler.open("ab", buffering=0) as filler:
            with suppress(OSError):
                while filler.write(bytes(2**20)):
                    pass
            filler.truncate(filler.tell() - leaving)

    def clear(self):
        self._filler.unlink()


@pytest.fixture(autouse=True)
def logged():
    """Kept rather than printed: drawing an expected exception's traceback takes a second."""
    with structlog.testing.capture_logs() as entries:
        yield entries


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=80m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("a full disk is a tmpfs, and this user cannot mount one")
    yield Disk(folder)
    subprocess.run(["umount", "--lazy", folder], check=True)

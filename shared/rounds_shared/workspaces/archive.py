"""The backup file: a zip of a manifest and each service's rows. Blocks, so run it in a thread.

What is read may come from anyone, so every read is bounded and no member is ever extracted.
"""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import PureWindowsPath
from typing import IO, Literal

from pydantic import Field, ValidationError

from rounds_contracts import workspaces
from rounds_contracts.base import Frozen, Workspace
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.workspaces import Row
from rounds_shared.workspaces.refusals import damaged, too_large

FORMAT = 1
MANIFEST = "manifest.json"
# Far more than the manifest or the zip's directory needs.
HEAD_BYTES = 2**20
_BUFFER_BYTES = 2**18
_FOREIGN = "This is not a Rounds backup, or not all of one"


class Part(Frozen):
    rows: int = Field(ge=0)
    bytes: int = Field(ge=0)
    sha256: str


class _Heading(Frozen):
    """What every format's manifest has."""

    kind: Literal["rounds-workspace"]
    format: int = Field(ge=1)


class Manifest(_Heading):
    release: str
    workspace: Workspace
    created: datetime
    parts: dict[str, Part]
    """By service. The rows are in `SERVICE.jsonl`."""

    @property
    def digest(self) -> str:
        sums = sorted((service, part.sha256) for service, part in self.parts.items())
        return hashlib.sha256(repr(sums).encode()).hexdigest()


class Writer:
    def __init__(self, file: IO[bytes], workspace: str) -> None:
        self._file, self._workspace, self._created = file, workspace, datetime.now(UTC)
        # The fastest level, since a workspace must stay still while it is read.
        self._zip = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self._parts: dict[str, Part] = {}
        self._member: IO[bytes] | None = None
        self._service, self._sum = "", hashlib.sha256()

    def begin(self, service: str) -> None:
        self._end_member()
        self._member = self._zip.open(f"{service}.jsonl", "w", force_zip64=True)
        self._service, self._sum = service, hashlib.sha256()
        self.add([])

    def add(self, rows: Iterable[Row]) -> None:
        """Refuses what could not be restored."""
        assert self._member
        lines = [row.model_dump_json(exclude_defaults=True).encode() + b"\n" for row in rows]
        if max(map(len, lines), default=0) > workspaces.ROW_BYTES:
            raise too_large("One row of the backup", workspaces.ROW_BYTES)
        self._member.write(content := b"".join(lines))
        self._sum.update(content)
        so_far = self._parts.get(self._service) or Part(rows=0, bytes=0, sha256="")
        self._parts[self._service] = Part(
            rows=so_far.rows + len(lines),
            bytes=so_far.bytes + len(content),
            sha256=self._sum.hexdigest(),
        )
        _check_unpacked(self._parts.values())
        _check_size(self._file.tell())

    def finish(self) -> None:
        self._end_member()
        manifest = Manifest(
            kind="rounds-workspace",
            format=FORMAT,
            release=version("rounds"),
            workspace=self._workspace,
            created=self._created,
            parts=self._parts,
        )
        self._zip.writestr(MANIFEST, manifest.model_dump_json(indent=2) + "\n")
        self.close()
        _check_size(self._file.tell())

    def close(self) -> None:
        self._end_member()
        self._zip.close()

    def _end_member(self) -> None:
        if self._member:
            self._member.close()


class Reader:
    def __init__(self, file: IO[bytes]) -> None:
        _check_size(file.seek(0, io.SEEK_END))
        with _unzipping():
            self._zip = zipfile.ZipFile(_ShortReads(file))
            # Windows PowerShell separates a member's folders with backslashes.
            self._members = {PureWindowsPath(m.filename): m for m in self._zip.infolist()}
            self._folder = self._find_folder()
            with self._open(MANIFEST) as member:
                self.manifest = _manifest(member.read(HEAD_BYTES))

    def pages(self, service: str) -> Iterator[list[Row]]:
        """The checksum is compared only after the last, so read them all before using any."""
        page: list[Row] = []
        room = workspaces.PAGE_CHARS
        for number, line in enumerate(self._lines(service), 1):
            try:
                page.append(Row.model_validate_json(line))
            except ValidationError:
                raise damaged(f"line {number:,} of {service}.jsonl is not a row") from None
            room -= len(line)
            if room <= 0 or len(page) == workspaces.PAGE_ROWS:
                yield page
                page, room = [], workspaces.PAGE_CHARS
        if page:
            yield page

    def _lines(self, service: str) -> Iterator[bytes]:
        part, name = self.manifest.parts[service], f"{service}.jsonl"
        total, left = hashlib.sha256(), part.bytes
        with _unzipping(), self._open(name) as member:
            while left >= 0 and (line := member.readline(min(left, workspaces.ROW_BYTES) + 1)):
                if len(line) > workspaces.ROW_BYTES:
                    raise too_large("One row of the backup", workspaces.ROW_BYTES)
                total.update(line)
                if (left := left - len(line)) >= 0:
                    yield line
        if left or total.hexdigest() != part.sha256:
            raise damaged(f"{name} does not match its size and checksum in the manifest")

    def _find_folder(self) -> PureWindowsPath:
        """Some browsers unpack a download, and zipping it again puts it in a folder."""
        folders = [path.parent for path in self._members if path.name == MANIFEST]
        if len(folders) != 1:
            raise _foreign(f"it has {len(folders) or 'no'} {MANIFEST}")
        return folders[0]

    def _open(self, name: str) -> IO[bytes]:
        if not (info := self._members.get(self._folder / name)):
            raise damaged(f"{name} is missing")
        # With the other methods, zipfile unpacks a block of any size in one go.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _foreign(f"{name} is compressed by another method than deflate")
        if info.flag_bits & 1:
            raise _foreign(f"{name} is encrypted")
        return io.BufferedReader(self._zip.open(info), _BUFFER_BYTES)  # type: ignore[type-var]


class _ShortReads(io.RawIOBase):
    """zipfile loads a zip's directory in one read, however long the file says that it is."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = -1, /) -> bytes:
        if size > HEAD_BYTES:
            raise _foreign("it lists too many files")
        return self._file.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._file.seek(offset, whence)

    def seekable(self) -> bool:
        return True


def _check_size(size: int) -> None:
    if size > workspaces.BACKUP_BYTES:
        raise too_large("The backup", workspaces.BACKUP_BYTES)


def _check_unpacked(parts: Iterable[Part]) -> None:
    if sum(part.bytes for part in parts) > workspaces.UNPACKED_BYTES:
        raise too_large("Unpacked, the backup", workspaces.UNPACKED_BYTES)


def _manifest(content: bytes) -> Manifest:
    try:
        found = _Heading.model_validate_json(content).format
    except ValidationError:
        raise _foreign(f"its {MANIFEST} is not one of ours") from None
    if found > FORMAT:
        message = (
            f"The backup has format {found} and this release reads format {FORMAT}. "
            "Nothing was changed: upgrade Rounds."
        )
        raise RoundsError(Code.UNSUPPORTED_FILE, message)
    try:
        manifest = Manifest.model_validate_json(content)
    except ValidationError as error:
        raise damaged(f"in {MANIFEST}, {RoundsError.invalid(error.errors())}") from None
    if manifest.parts.keys() != workspaces.KEEPERS.keys():
        raise damaged(f"{MANIFEST} must list the parts {', '.join(workspaces.KEEPERS)}")
    _check_unpacked(manifest.parts.values())
    return manifest


def _foreign(reason: str) -> RoundsError:
    return RoundsError(Code.UNSUPPORTED_FILE, f"{_FOREIGN}: {reason}.")


@contextmanager
def _unzipping() -> Iterator[None]:
    # A bad offset surfaces as an error of the seek, and a bad version as one not implemented.
    unsound = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError)
    try:
        yield
    except (*unsound, OverflowError) as error:
        raise _foreign(f"it cannot be unzipped ({str(error)[:100] or 'it ends early'})") from None

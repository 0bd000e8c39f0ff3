"""One agent's files: immutable objects, pointers to them in Redis, and a copy for people."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from redis.asyncio import Redis

from rounds_contracts import limits
from rounds_contracts.agents import FileContent, FileInfo, readable_folder
from rounds_contracts.errors import Code, RoundsError
from rounds_research.files import paths
from rounds_shared.filestore import FileStore

LATEST, VERSIONS = TABLES = ("files", "versions")


class Version(FileInfo):
    """A stored format."""

    digest: str

    @property
    def pointers(self) -> list[tuple[str, str]]:
        """The tables and fields under which to commit it."""
        return [(LATEST, self.path), (VERSIONS, f"{self.version} {self.path}")]


@dataclass(frozen=True)
class Shelf:
    store: FileStore
    redis: Redis
    table: Callable[[str], str]
    """The Redis key of one of this agent's tables."""
    workspace: str
    agent: str
    incarnation: str | None

    async def latest(self) -> list[Version]:
        stored = await self.redis.hvals(self.table(LATEST))
        return sorted(map(Version.model_validate_json, stored), key=lambda file: file.path)

    async def read(self, path: str, version: int | None = None) -> FileContent:
        path = paths.checked(path)
        table, field = (LATEST, path) if version is None else (VERSIONS, f"{version} {path}")
        stored = await self.redis.hget(self.table(table), field)
        if stored is None:
            raise RoundsError.not_found("File", path if version is None else f"{path} v{version}")
        file = Version.model_validate_json(stored)
        content = (await self.store.get(self._object(file))).decode()
        return FileContent(path=path, size=file.size, version=file.version, content=content)

    async def stage(self, path: str, content: str, latest: list[Version] | None = None) -> Version:
        """Make a new version durable. It exists once the caller has committed its pointers."""
        path, encoded = paths.checked(path), content.encode()
        check_size(encoded)
        latest = await self.latest() if latest is None else latest
        versions = {file.path: file.version for file in latest}
        paths.check_fits(path, versions)
        digest = _digest(encoded)
        file = Version(
            path=path, size=len(encoded), version=versions.get(path, 0) + 1, digest=digest
        )
        copy = f"{self._readable}/{path}"
        await self.store.put(self._object(file), encoded, durable=True, copy=copy)
        return file

    async def repair(self) -> None:
        """Make the readable copies match the pointers, and drop what a deleted agent left."""
        copies, objects = (
            await self.store.keys(self._readable),
            await self.store.keys(self._objects),
        )
        wanted = {f"{self._readable}/{file.path}": file for file in await self.latest()}
        digests = {key.rpartition("/")[2] for key in objects}
        for key in copies:
            # A file that the agent never wrote was put here by a person, and is theirs.
            if key not in wanted and _digest(await self.store.get(key)) in digests:
                await self.store.delete(key)
        for key in objects:
            if not key.startswith(f"{self._objects}/{self.incarnation}/"):
                await self.store.delete(key)
        for key, file in wanted.items():
            await self.store.put(key, await self.store.get(self._object(file)))

    @property
    def _readable(self) -> str:
        return readable_folder(self.workspace, self.agent)

    @property
    def _objects(self) -> str:
        return versions_folder(self.workspace, self.agent)

    def _object(self, file: Version) -> str:
        # Named for its content, so that a worker that has lost its lease can overwrite nothing.
        return f"{self._objects}/{self.incarnation}/{file.digest}"


def versions_folder(workspace: str, agent: str) -> str:
    """Holds a folder for each incarnation, whose objects are named by their digests."""
    return f"{workspace}/versions/{agent}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def check_size(content: bytes) -> None:
    if len(content) > limits.AGENT_FILE_BYTES:
        limit = f"{limits.AGENT_FILE_BYTES >> 20} MB"
        raise RoundsError(Code.LIMIT_EXCEEDED, f"The file is over the limit of {limit}.")

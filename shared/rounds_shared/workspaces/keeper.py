"""Answers the requests about a workspace as a whole, from one service's `Holdings`.

Each request is short and leaves nothing in the process, so any replica can take the next.
"""

import hashlib
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

from pydantic import ValidationError
from redis.exceptions import OutOfMemoryError

from rounds_contracts import workspaces
from rounds_contracts.agents import InWorkspace
from rounds_contracts.errors import Code, RoundsError
from rounds_contracts.subjects import Nothing
from rounds_contracts.workspaces import Advance, Restore, Row, Rows, Survey, TableRef
from rounds_shared.database import storage_full
from rounds_shared.workspaces.holdings import STAGED_SECONDS, Holdings, Staged, unlink_matching
from rounds_shared.workspaces.refusals import damaged, holds_data
from rounds_shared.workspaces.tables import Blob, Place, Table, Write, require


def keep(holdings: Holdings) -> None:
    keeper, bus = _Keeper(holdings), holdings.links.bus
    queries, seconds = workspaces.KEEPERS[holdings.links.service], workspaces.STEP_SECONDS
    bus.answer(queries.survey, keeper.survey, seconds)
    bus.answer(queries.read, keeper.read, seconds)
    bus.answer(queries.check, keeper.check, seconds)
    bus.answer(queries.stage, keeper.stage, seconds)
    bus.answer(queries.advance, keeper.advance, seconds)
    bus.answer(queries.erase, keeper.erase, seconds)


class _Keeper:
    def __init__(self, holdings: Holdings) -> None:
        self._holdings, self._redis, self._prefix = holdings, holdings.redis, holdings.prefix
        self._stage, self._commit = (
            self._redis.register_script((files(__package__) / name).read_text("utf-8"))
            for name in ("stage.lua", "commit.lua")
        )

    async def survey(self, wanted: InWorkspace) -> Survey:
        holdings, workspace = self._holdings, wanted.workspace
        filled, stamp = [], hashlib.sha256()
        for agent in [None, *await holdings.agents(workspace)]:
            place = Place(workspace, agent)
            for table in holdings.tables.values():
                if table.per_agent == bool(agent) and (
                    size := await table.size(self._redis, place)
                ):
                    filled.append(TableRef(table=table.name, agent=agent))
                    content = await self._whole(table, place) if table.replaced else []
                    stamp.update(repr((agent, table.name, size, content)).encode())
        return Survey(
            tables=filled,
            stamp=stamp.hexdigest(),
            # Last: work that starts or ends after this changes the next survey's stamp.
            busy=await holdings.busy(workspace),
            restoring=await self._redis.get(self._restoring(workspace)),
        )

    async def read(self, wanted: workspaces.ReadRows) -> Rows:
        if not (table := self._holdings.tables.get(wanted.table)):
            raise RoundsError.not_found("Table", wanted.table)
        place, cursor = Place(wanted.workspace, wanted.agent), wanted.cursor
        rows: list[Row] = []
        room = workspaces.PAGE_CHARS
        while True:
            cursor, pairs = await table.read(self._redis, place, cursor)
            rows += (Row(table=table.name, agent=place.agent, key=k, value=v) for k, v in pairs)
            room -= sum(len(key) + len(value) for key, value in pairs)
            if not cursor or room <= 0 or len(rows) >= workspaces.PAGE_ROWS:
                return Rows(rows=rows, cursor=cursor)

    async def check(self, wanted: workspaces.CheckRows) -> Nothing:
        self._effects(wanted, "")
        return Nothing()

    async def stage(self, wanted: workspaces.StageRows) -> Nothing:
        effects = self._effects(wanted, wanted.attempt)
        for blob in (effect for effect in effects if isinstance(effect, Blob)):
            await self._holdings.links.files.put(blob.key, blob.content, durable=True)
        writes = itertools.chain.from_iterable(e for e in effects if isinstance(e, Write))
        arguments: list[str | int] = [self._area(wanted), wanted.pages, STAGED_SECONDS, *writes]
        with _room():
            _judge(await self._stage(args=arguments), wanted.workspace)
        return Nothing()

    async def advance(self, wanted: Advance) -> Nothing:
        area, restoring = self._area(wanted), self._restoring(wanted.workspace)
        match wanted.step:
            case "verify":
                keys = set(map(str, await self._redis.smembers(f"{area}keys")))
                with _blaming(f"part for {self._holdings.links.service}"), _room():
                    await self._holdings.verify(Staged(wanted.workspace, area, keys))
            case "commit":
                roots = self._holdings.roots(wanted.workspace)
                arguments = [area, str(wanted.pages), restoring, wanted.backup, *roots]
                _judge(await self._commit(args=arguments), wanted.workspace)
            case "resume":
                with _room():
                    await self._holdings.resume(wanted.workspace)
            case "end":
                await self._redis.unlink(restoring)
            case "abandon":
                names = ["pages", "keys", *await self._redis.smembers(f"{area}keys")]
                await self._redis.unlink(*(f"{area}{name!s}" for name in names))
        return Nothing()

    async def erase(self, wanted: workspaces.Erase) -> workspaces.Erased:
        if not wanted.agent:
            await unlink_matching(self._redis, f"{self._prefix}:staged:{wanted.workspace}:*")
            await self._redis.unlink(self._restoring(wanted.workspace))
        return await self._holdings.erase(wanted)

    def _effects(self, wanted: workspaces.CheckRows, attempt: str) -> list[Write | Blob]:
        effects: list[Write | Blob] = []
        for row in wanted.rows:
            # Caches, outboxes, effect keys and high-water marks are all named by the incarnation.
            # With a new one, nothing from before the restore can be taken for the agent's own.
            incarnation = hashlib.sha256(f"{attempt} {row.agent}".encode()).hexdigest()[:32]
            with _blaming(f"table {row.table!r}" + (f" of {row.agent}" if row.agent else "")):
                table = self._table(row)
                table.check(row)
                effects += table.restored(Place(wanted.workspace, row.agent, incarnation), row)
        return effects

    def _table(self, row: Row) -> Table:
        table = self._holdings.tables.get(row.table)
        if table is None:
            raise ValueError("this release has no such table")
        require(table.per_agent == bool(row.agent), "an agent is missing, or out of place")
        return table

    async def _whole(self, table: Table, place: Place) -> list[tuple[str, str]]:
        cursor, pairs = await table.read(self._redis, place, 0)
        while cursor:
            cursor, more = await table.read(self._redis, place, cursor)
            pairs += more
        return sorted(set(pairs))

    def _area(self, restore: Restore) -> str:
        return f"{self._prefix}:staged:{restore.workspace}:{restore.attempt}:"

    def _restoring(self, workspace: str) -> str:
        return f"{self._prefix}:restoring:{workspace}"


def _judge(verdict: object, workspace: str) -> None:
    if verdict == "exists":
        raise holds_data(workspace)
    if verdict != "ok":
        message = f"Workspace {workspace} was deleted during the restore, or that took too long."
        raise RoundsError(Code.WORKSPACE_BUSY, message)


@contextmanager
def _blaming(what: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise damaged(f"in its {what}, {RoundsError.invalid(error.errors())}") from None
    except (ValueError, OverflowError) as error:
        raise damaged(f"in its {what}, {str(error)[:200]}") from None
    except RoundsError as error:
        if error.problem.type == "server_error":
            raise
        raise damaged(f"in its {what}: {str(error).removesuffix('.')}") from None


@contextmanager
def _room() -> Iterator[None]:
    try:
        yield
    except OutOfMemoryError as error:
        raise storage_full() from error

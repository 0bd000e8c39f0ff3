"""Every record that was retrieved in a workspace: when, and how much of it was read."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import get_args

from redis.asyncio import Redis

from rounds_contracts.records import Reading, Record
from rounds_research.records import all_ids, conflict, merged, with_full_text

# A script, because accepted work goes on at Redis's memory limit.
_WRITE = """#!lua flags=allow-oom
for i = 1, #ARGV, 3 do redis.call(ARGV[i], KEYS[1], ARGV[i + 1], ARGV[i + 2]) end
"""
_READINGS: tuple[Reading, ...] = get_args(Reading)
_MARKS = ("retrieved", "retracted", "text", *_READINGS)

Write = tuple[str, str, str]


class Ledger:
    """One hash: a record under its own id, and that id under each of its other ones.

    What must outlast a later copy of the record is kept apart from it, under `MARK id`. Searches
    that overlap can therefore undo neither a retraction nor a reading. An imported record has
    marks too, though the library holds the record itself.
    """

    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis, self._prefix = redis, prefix
        self._script = redis.register_script(_WRITE)

    async def enter(self, workspace: str, records: Sequence[Record]) -> None:
        known = await self._records(workspace, [i for record in records for i in all_ids(record)])
        writes: list[Write] = []
        for sent in records:
            record = _renewed(sent, [known[name] for name in all_ids(sent) if name in known])
            body = record.model_dump_json(exclude_defaults=True)
            writes += [("HSET", i, body if i == record.id else record.id) for i in all_ids(record)]
            writes += _marks("retracted", record) if record.retracted else []
        await self._write(workspace, [*writes, *_dates(records)])

    async def date(self, workspace: str, records: Sequence[Record]) -> None:
        """Note that they were retrieved now, unless they were before."""
        await self._write(workspace, _dates(records))

    async def keep_full_text(self, workspace: str, record: Record, text: str) -> None:
        await self._write(workspace, [("HSET", f"text {record.pmcid or record.id}", text)])

    async def note_reading(self, workspace: str, record: Record, start: int, end: int) -> None:
        """An agent was shown this part of `record.abstract`."""
        field = f"reach {record.id}"
        reach = int((await self._read(workspace, [field])).get(field, 0))
        reach = max(reach, min(end, len(record.abstract))) if start <= reach else reach
        reading: Reading = "abstract"
        if record.full_text_at is not None and end > record.full_text_at:
            reading = "full text" if reach >= len(record.abstract) else "part of the full text"
        writes = [("HSET", field, str(reach)), *_marks(reading, record), *_dates([record])]
        await self._write(workspace, writes)

    async def find(self, workspace: str, ids: Sequence[str]) -> dict[str, Record]:
        found = await self._records(workspace, ids)
        return dict(zip(found, await self.marked(workspace, list(found.values())), strict=True))

    async def updated(self, workspace: str, records: Sequence[Record]) -> list[Record]:
        """An export is a snapshot. A source may since have told of a retraction."""
        known = await self._records(workspace, [i for record in records for i in all_ids(record)])

        def joined(record: Record) -> Record:
            same = (known[name] for name in all_ids(record) if name in known)
            newer = next((other for other in same if not conflict(other, record)), None)
            return merged(newer, record) if newer else record

        return await self.marked(workspace, [joined(record) for record in records])

    async def marked(self, workspace: str, records: Sequence[Record]) -> list[Record]:
        """With their dates, readings and retractions, and any full text that was read."""
        fields = [f"{mark} {i}" for record in records for i in all_ids(record) for mark in _MARKS]
        marks = await self._read(workspace, fields)
        return [_with_marks(record, marks) for record in records]

    async def _records(self, workspace: str, ids: Sequence[str]) -> dict[str, Record]:
        stored = await self._read(workspace, ids)
        aliased = await self._read(workspace, [v for v in stored.values() if v[0] != "{"])
        return {n: Record.model_validate_json(aliased.get(v, v)) for n, v in stored.items()}

    async def _read(self, workspace: str, fields: Sequence[str]) -> dict[str, str]:
        values = await self._redis.hmget(self._key(workspace), list(fields)) if fields else []
        return {name: str(value) for name, value in zip(fields, values, strict=True) if value}

    async def _write(self, workspace: str, writes: Sequence[Write]) -> None:
        if writes:
            await self._script([self._key(workspace)], [part for one in writes for part in one])

    def _key(self, workspace: str) -> str:
        return f"{self._prefix}:ledger:{workspace}"


def _renewed(record: Record, known: Iterable[Record]) -> Record:
    """A trial or a label changes, so its latest copy stands alone. A paper's copies add up."""
    for other in () if record.nct or record.fda else known:
        if not conflict(record, other):
            record = merged(record, other)
    return record


def _marks(mark: str, record: Record, value: str = "1") -> list[Write]:
    return [("HSETNX", f"{mark} {name}", value) for name in all_ids(record)]


def _dates(records: Iterable[Record]) -> list[Write]:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return [write for record in records for write in _marks("retrieved", record, now)]


def _with_marks(record: Record, marks: dict[str, str]) -> Record:
    def values(mark: str) -> list[str]:
        return [marks[field] for name in all_ids(record) if (field := f"{mark} {name}") in marks]

    dates = values("retrieved")
    update = {
        "retrieved": datetime.fromisoformat(min(dates)) if dates else None,
        "retracted": record.retracted or bool(values("retracted")),
        "read": next((reading for reading in reversed(_READINGS) if values(reading)), None),
    }
    return with_full_text(record.model_copy(update=update), next(iter(values("text")), ""))

"""A library's SQLite index. It is derived from the batches, so it can always be deleted."""

import random
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from rounds_contracts import limits
from rounds_contracts.records import Record
from rounds_research.records import conflict, match_keys, merged
from rounds_research.sources.base import Found
from rounds_research.sources.query import subject_words
from rounds_shared.fullness import disk_full
from rounds_shared.words import is_stop_word, words

LOCK_SECONDS = 60
_SET_UP = f"""
PRAGMA locking_mode = {{locking}};
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA busy_timeout = {LOCK_SECONDS * 1000};
"""
_SCHEMA = """
CREATE TABLE IF NOT EXISTS batches (position INTEGER PRIMARY KEY, name TEXT UNIQUE, added INTEGER);
CREATE TABLE IF NOT EXISTS records (row INTEGER PRIMARY KEY, body TEXT);
CREATE TABLE IF NOT EXISTS keys (key TEXT, row INTEGER, PRIMARY KEY (key, row)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS keys_by_row ON keys (row);
CREATE VIRTUAL TABLE IF NOT EXISTS text USING fts5(
    title, abstract, content = '', tokenize = 'porter unicode61 remove_diacritics 2');
"""
# A word in the title counts for three in the abstract.
_BEST = """
SELECT body FROM records JOIN (
    SELECT rowid, bm25(text, 3, 1) AS score FROM text WHERE text MATCH :match {only}
    ORDER BY score LIMIT :limit
) AS best ON best.rowid = row ORDER BY score, row
"""
# The plus sign keeps SQLite from running the match once for each candidate.
_CANDIDATES = "AND +rowid IN (SELECT rowid FROM text(:candidates))"
_COUNT = "SELECT count(*) FROM (SELECT 1 FROM text(?) LIMIT ?)"
# Scoring is most of a search's cost, and a word in more records than this says little alone.
COMMON_RECORDS = 2000
# Bounds the work for a title that thousands of different records share.
MOST_NAMESAKES = 20


class Index:
    """Blocks, so run it in a thread. Each call has its own connection, so calls can overlap."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(self._connect()) as db, db:
                yield db
        except sqlite3.Error as error:
            if full := disk_full(error, "the library's index"):
                raise full from error
            raise

    def _connect(self) -> sqlite3.Connection:
        """Two that open a new index, or one on a full disk, each need it alone for a moment.

        Waiting, each would keep the other out. So one that meets a lock closes, and starts again.
        """
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                return self._try_connecting()
            except sqlite3.Error as error:
                if "BUSY" not in error.sqlite_errorname or time.monotonic() > deadline:
                    raise
            time.sleep(random.uniform(0, 0.01))

    def _try_connecting(self, locking: str = "NORMAL") -> sqlite3.Connection:
        db = sqlite3.connect(self._path, timeout=0)
        try:
            db.executescript(_SET_UP.format(locking=locking))
        except sqlite3.Error as error:
            db.close()
            if error.sqlite_errorname != "SQLITE_IOERR_SHMSIZE":
                raise
            # Even to read, connections share a file that a full disk has no room for. One alone
            # needs none.
            return self._try_connecting("EXCLUSIVE")
        return db

    def batches(self) -> dict[str, int]:
        """The batches applied so far, in order, each with how many records were new."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            return self._batches()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                raise
        self.remove()
        return self._batches()

    def _batches(self) -> dict[str, int]:
        with self._open() as db:
            db.executescript(_SCHEMA)
            return dict(db.execute("SELECT name, added FROM batches ORDER BY position"))

    def apply(self, position: int, name: str, batch: bytes) -> None:
        with self._open() as db:
            db.execute("BEGIN IMMEDIATE")
            # Replicas on one machine share the file, and another may have got here first.
            if db.execute("SELECT count(*) FROM batches").fetchone()[0] == position:
                added = sum(_add(db, Record.model_validate_json(r)) for r in batch.splitlines())
                db.execute("INSERT INTO batches VALUES (?, ?, ?)", (position, name, added))

    def clear(self) -> None:
        with self._open() as db:
            for table in ("batches", "records", "keys"):
                db.execute(f"DELETE FROM {table}")
            db.execute("INSERT INTO text (text) VALUES ('delete-all')")
            db.commit()
            # Otherwise the old text would stay in the file's free pages and in its log.
            db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")

    def remove(self) -> None:
        for file in self._path.parent.glob(f"{self._path.name}*"):
            file.unlink(missing_ok=True)

    def find(self, ids: Sequence[str]) -> dict[str, Record]:
        with self._open() as db:
            return {name: record for name in ids for record in _under(db, [name]).values()}

    def ids(self, after: int, limit: int) -> tuple[list[str], int]:
        """The ids of the rows after this one, and the row to go on from: 0 after the last."""
        query = "SELECT row, json_extract(body, '$.id') FROM records WHERE row > ? ORDER BY row"
        with self._open() as db:
            rows = db.execute(query, (after,)).fetchmany(limit)
        return [name for _, name in rows], rows[-1][0] if len(rows) == limit else 0

    def newest(self, limit: int) -> Found:
        with self._open() as db:
            (total,) = db.execute("SELECT count(*) FROM records").fetchone()
            rows = db.execute("SELECT body FROM records ORDER BY row DESC LIMIT ?", (limit,))
            return Found(total, *_while_they_fit(rows))

    def search(self, query: str, limit: int, *, every_word: bool = False) -> Found:
        every = subject_words(query) or words(query)
        wanted = [word for word in every if not is_stop_word(word)] or every
        if not wanted:
            return Found(0, [])
        # A word holds only letters, digits and hyphens, so in quotes it is never FTS5 syntax.
        terms = [f'"{word}"' for word in wanted]
        match = (" AND " if every_word else " OR ").join(terms)
        with self._open() as db:
            (total,) = db.execute("SELECT count(*) FROM text(?)", (match,)).fetchone()
            many = total > COMMON_RECORDS and not every_word
            candidates = _candidates(db, terms, limit) if many else None
            best = _BEST.format(only=_CANDIDATES if candidates else "")
            rows = db.execute(best, {"match": match, "candidates": candidates, "limit": limit})
            records, warnings = _while_they_fit(rows)
        return Found(total, records, warnings, sent=" ".join(wanted))


def _while_they_fit(rows: Iterable[tuple[str]]) -> tuple[list[Record], list[str]]:
    """The records, and a warning if some were left out."""
    records: list[Record] = []
    room = limits.RESULT_CHARS
    for (body,) in rows:
        if (room := room - len(body)) < 0 and records:
            limit = f"the limit of {limits.RESULT_CHARS:,} characters"
            return records, [f"Only the library's first {len(records)} results fit in {limit}."]
        records.append(Record.model_validate_json(body))
    return records, []


def _candidates(db: sqlite3.Connection, terms: list[str], limit: int) -> str | None:
    """Matches the records with a rare word or with all the common ones, if there are enough."""

    def count(match: str, most: int) -> int:
        return int(db.execute(_COUNT, (match, most)).fetchone()[0])

    common = [term for term in terms if count(term, COMMON_RECORDS + 1) > COMMON_RECORDS]
    if not common:
        return None
    match = " OR ".join([f"({' AND '.join(common)})", *(t for t in terms if t not in common)])
    return match if count(match, limit) == limit else None


def _under(db: sqlite3.Connection, keys: Iterable[str]) -> dict[int, Record]:
    query = "SELECT row, body FROM keys JOIN records USING (row) WHERE key = ? LIMIT ?"
    rows = (row for key in keys for row in db.execute(query, (key, MOST_NAMESAKES)))
    return {row: Record.model_validate_json(body) for row, body in dict(rows).items()}


def _add(db: sqlite3.Connection, record: Record) -> bool:
    """False for a duplicate, which is merged with each record that it shows to be the same work."""
    keys, kept = match_keys(record), None
    for row, other in _under(db, keys).items():
        if not conflict(other, record):
            record, kept = merged(other, record), kept or row
            _remove(db, row, other)
            # Its old ids stay, since reports may cite them.
            if row != kept:
                db.execute("UPDATE OR REPLACE keys SET row = ? WHERE row = ?", (kept, row))
    # With a null row number, SQLite picks one.
    new = db.execute(
        "INSERT INTO records VALUES (?, ?)", (kept, record.model_dump_json())
    ).lastrowid
    db.execute(
        "INSERT INTO text (rowid, title, abstract) VALUES (?, ?, ?)",
        (new, record.title, record.abstract),
    )
    db.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?)", ((key, new) for key in keys))
    return kept is None


def _remove(db: sqlite3.Connection, row: int, record: Record) -> None:
    db.execute("DELETE FROM records WHERE row = ?", (row,))
    db.execute(
        "INSERT INTO text (text, rowid, title, abstract) VALUES ('delete', ?, ?, ?)",
        (row, record.title, record.abstract),
    )

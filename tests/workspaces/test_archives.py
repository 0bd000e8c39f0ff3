"""A backup may come from anywhere. One that is not sound is refused, and changes nothing."""

import io
import json
import tracemalloc
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rounds_contracts import limits, workspaces
from rounds_contracts.errors import RoundsError
from rounds_shared.workspaces.archive import Reader
from tests.support.stack import INTERACTION, NOTIFIER, RESEARCH
from tests.support.workspaces import (
    everything_in,
    members_of,
    restore,
    rows_of,
    with_rows,
    zipped,
)

AO = "ao-messenger"


def read(backup):
    archive = Reader(io.BytesIO(backup))
    return [row for part in workspaces.KEEPERS for page in archive.pages(part) for row in page]


def with_manifest(backup, **changes):
    members = members_of(backup)
    return zipped(
        members | {"manifest.json": json.dumps(json.loads(members["manifest.json"]) | changes)}
    )


def adding(backup, service, **row):
    return with_rows(backup, service, [*rows_of(backup, service), row])


def changing(backup, service, table, key=None, **fields):
    rows = rows_of(backup, service)
    row = next(row for row in rows if row["table"] == table)
    row["value"] = json.dumps(json.loads(row["value"]) | fields)
    row.update({"key": key} if key else {})
    return with_rows(backup, service, rows)


async def test_an_unsound_backup_is_refused_with_its_cause(api, stack, released, redis):
    members, good = members_of(released), released
    journal = members[f"{INTERACTION}.jsonl"]
    settled = next(row for row in rows_of(good, AO) if row["table"] == "settled")
    batch = next(row for row in rows_of(good, RESEARCH) if row["table"] == "library")
    script = {"id": "DOC:1", "title": "A", "source": "library", "url": "javascript:alert(1)"}
    before_writing = [
        (b"", "not a Rounds backup"),
        (good[: len(good) // 2], "not all of one"),
        (zipped({"word/document.xml": "Hello"}), "no manifest.json"),
        (zipped({"manifest.json": '{"name": "An extension"}'}), "not one of ours"),
        (zipped(members, zipfile.ZIP_BZIP2), "another method"),
        (with_manifest(good, format=2, parts=None), "format 2 and this release reads format 1"),
        (with_manifest(good, parts={}), "must list the parts"),
        (with_manifest(good, workspace="../x"), "workspace"),
        (zipped(members | {f"{INTERACTION}.jsonl": journal.replace(b"safe", b"sane")}), "checksum"),
        (zipped({k: v for k, v in members.items() if AO not in k}), "is missing"),
        (adding(good, INTERACTION, table="mailbox", agent="interaction"), "no such table"),
        (adding(good, INTERACTION, table="profile", agent="gout", value="{}"), "this service's"),
        (adding(good, RESEARCH, table="journal", agent="../ward/x"), "is not a row"),
        (adding(good, RESEARCH, table="journal", value="{}"), "an agent is missing"),
        (adding(good, RESEARCH, table="journal", agent="gout", value="{}"), "'journal' of gout"),
        (adding(good, RESEARCH, table="files", agent="gout", key="1 ../../x"), "Invalid path"),
        (adding(good, RESEARCH, table="library", value="[]"), "'library'"),
        (adding(good, RESEARCH, table="ledger", key="retrieved PMID:1", value="?"), "'ledger'"),
        (adding(good, RESEARCH, table="ledger", key="DOC:1", value=json.dumps(script)), "link"),
        (changing(good, RESEARCH, "watches", key="a b/c", id="a b/c"), "hexadecimal"),
        (changing(good, RESEARCH, "watches", cron="never"), "Invalid cron"),
        (changing(good, RESEARCH, "watches", next_run="2030-01-01T00:00"), "impossible time"),
        (changing(good, AO, "settled", delivery={"status": "working"}), "must have an outcome"),
        (changing(good, AO, "waiting", id="../ward/1"), "'waiting'"),
        (adding(good, NOTIFIER, table="dropped", value="-1"), "out of range"),
    ]
    before_showing = [
        (adding(good, RESEARCH, table="ignored", agent="ghost", key="x"), "ghost has no profile"),
        (changing(good, RESEARCH, "profile", base=10**6), "too short"),
        (adding(good, RESEARCH, table="files", agent="gout", key="2 a"), "lacks a file's version"),
        (adding(good, RESEARCH, table="files", agent="gout", key="1 Reports"), "clashes"),
        (adding(good, RESEARCH, **batch), "a batch is repeated"),
        (adding(good, AO, **settled | {"table": "waiting"}), "a settled write is waiting"),
    ]
    empty = await everything_in(redis)
    for cases in (before_writing, before_showing):
        assert list(stack.files.iterdir()) == []
        for backup, cause in cases:
            assert cause in (await restore(api, backup, 415))["message"]
            assert await everything_in(redis) == empty, cause
    assert "not a form" in str(await api.request("POST", "/restore", 415, data={"a": io.BytesIO()}))


async def test_what_a_row_adds_to_a_write_is_ignored(api, released, redis, network):
    smuggled = {"decision": "approved", "progress": {"item": "AAAA"}, "workspace": "ward"}
    await restore(api, changing(released, AO, "waiting", **smuggled))
    assert len((await api.get("/approvals"))["approvals"]) == 1
    assert "ward" not in str(await redis.keys())
    assert "AAAA" not in str([await redis.hgetall(key) for key in await redis.keys("ao:write:*")])
    assert (await redis.exists("ao:agenda"), network.requests) == (0, [])


def test_a_bomb_is_refused_in_little_memory(released, monkeypatch):
    monkeypatch.setattr(workspaces, "ROW_BYTES", 2**20)
    members, name = members_of(released), f"{AO}.jsonl"
    parts = json.loads(members["manifest.json"])["parts"]
    bomb = zipped(members | {name: bytes(2**25)})
    cases = [
        (bomb, "does not match its size"),
        (with_manifest(bomb, parts=parts | {AO: parts[AO] | {"bytes": 2**25}}), "One row"),
        (with_manifest(released, parts=parts | {AO: parts[AO] | {"bytes": 2**33}}), "of 4 GB"),
        (zipped({f"{n:0999}": "" for n in range(1100)}), "too many files"),
    ]
    tracemalloc.start()
    try:
        for backup, cause in cases:
            with pytest.raises(RoundsError, match=cause):
                read(backup)
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()


async def test_what_is_too_large_to_restore_is_not_saved_either(api, released, monkeypatch):
    await restore(api, released)
    monkeypatch.setattr(workspaces, "BACKUP_BYTES", 1000)
    assert "over the limit" in (await restore(api.workspace("copy"), released, 413))["message"]
    await api.get("/backup", 413)


async def test_a_backup_may_be_larger_than_any_other_body(api, released):
    row = {"table": "files", "agent": "gout", "key": "1 long.txt"}
    large = adding(released, RESEARCH, **row, value=(text := "x" * limits.JSON_BODY_BYTES))
    await restore(api, zipped(members_of(large), zipfile.ZIP_STORED))
    assert await api.get("/agents/gout/files/long.txt") == text


@pytest.mark.parametrize("under", ["clinic.rounds/", "clinic.rounds\\", "./"])
def test_a_backup_that_was_unpacked_and_zipped_again_reads_the_same(released, under):
    folder = {under + name: member for name, member in members_of(released).items()}
    litter = {"__MACOSX/clinic.rounds/._manifest.json": "", "clinic.rounds/.DS_Store": ""}
    assert read(zipped(folder | litter, zipfile.ZIP_STORED)) == read(released)


@settings(max_examples=200)
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_no_changed_byte_is_misread(released, where, change, in_directory):
    damaged = bytearray(released)
    damaged[-1 - int(where * (500 if in_directory else len(released)))] ^= change
    try:
        rows = read(bytes(damaged))
    except RoundsError:
        return
    assert rows == read(released)

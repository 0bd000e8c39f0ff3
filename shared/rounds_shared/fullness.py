"""Tells a store that has no room from one that has failed, and says so in one way."""

import errno
import sqlite3

from redis.exceptions import OutOfMemoryError, ResponseError

from rounds_contracts.errors import Code, RoundsError

_ADVICE = "Give it more room, or delete an agent or a workspace."
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def storage_full() -> RoundsError:
    # `rounds up` lowers Redis's memory limit when its disk is nearly full.
    reason = "Redis is at its memory limit, or its disk is nearly full."
    return RoundsError(Code.STORAGE_FULL, f"{reason} {_ADVICE}")


def redis_full(error: Exception) -> RoundsError | None:
    if isinstance(error, OutOfMemoryError):
        return storage_full()
    if isinstance(error, ResponseError) and "MISCONF " in str(error):
        # Only a Redis that does not sync each write lives to say this. Ours would exit.
        return RoundsError(Code.STORAGE_FULL, "Redis cannot write to its disk. Give it more room.")
    return None


def disk_full(error: Exception, holding: str) -> RoundsError | None:
    """`holding` is what was being written, such as "the file store"."""
    if not _is_no_room(error):
        return None
    return RoundsError(Code.STORAGE_FULL, f"The disk that holds {holding} is full. {_ADVICE}")


def _is_no_room(error: Exception) -> bool:
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
    if isinstance(error, OSError) and error.errno:
        return error.errno in _NO_ROOM
    # obstore gives the number only as text.
    return any(f"(os error {number})" in str(error) for number in _NO_ROOM)

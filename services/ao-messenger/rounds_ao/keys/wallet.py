"""Finds or makes the wallet, the first time that something needs it."""

import asyncio
import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path

from redis.asyncio import Redis

from rounds_ao.items import Signer
from rounds_ao.keys import jwk
from rounds_ao.keys.seed import seed_of
from rounds_contracts.errors import Code, RoundsError
from rounds_shared.settings import Settings


class Wallet:
    def __init__(self, settings: Settings, redis: Redis, prefix: str) -> None:
        self._given, self._folder = settings.ao_wallet, settings.data / "ao"
        self._phrase = os.environ.get("SEED_PHRASE", "").strip()
        self._redis, self._address_key = redis, f"{prefix}:address"
        self._opening: asyncio.Task[Signer] | None = None

    async def signer(self) -> Signer:
        """A caller that stops waiting does not stop the work. A failure is tried afresh."""
        if not self._opening or (self._opening.done() and self._opening.exception()):
            self._opening = asyncio.create_task(self._open())
        return await asyncio.shield(self._opening)

    async def aclose(self) -> None:
        if self._opening:
            self._opening.cancel()
            await asyncio.gather(self._opening, return_exceptions=True)

    async def _open(self) -> Signer:
        if self._given:
            given = self._given.get_secret_value().strip()
            # No error repeats the setting, which may be a key in a form that we do not know.
            source = given.encode() if given.startswith(("{", '"')) else Path(given)
            return await asyncio.to_thread(_load, source, "ROUNDS_AO_WALLET")
        if self._phrase:
            seed = seed_of(self._phrase)
            return await self._kept(f"seed-{hashlib.sha256(seed).hexdigest()[:16]}.json", seed)
        return await self._own()

    async def _own(self) -> Signer:
        """Redis remembers the address, so that a replica on another host cannot use a second."""
        address: object = await self._redis.get(self._address_key)
        if not address or (self._folder / "wallet.json").exists():
            signer = await self._kept("wallet.json", b"")
            address = await self._redis.set(self._address_key, signer.address, nx=True, get=True)
            if address in (None, signer.address):
                return signer
        raise _unusable(
            f"The wallet {address} is not in this replica's data folder. "
            "Give every replica its file, in ROUNDS_AO_WALLET."
        )

    async def _kept(self, name: str, seed: bytes) -> Signer:
        path = self._folder / name
        if not path.exists():
            await _make(path, seed)
        return await asyncio.to_thread(_load, path, f"the data folder's ao/{name}")


def _load(source: Path | bytes, where: str) -> Signer:
    try:
        content = source.expanduser().read_bytes() if isinstance(source, Path) else source
        return Signer(jwk.load(content))
    except OSError as error:
        raise _unusable(f"The wallet in {where} cannot be read: {error.strerror}.") from None
    except jwk.BadKeyError as error:
        raise _unusable(f"The wallet in {where} {error}.") from None


async def _make(path: Path, seed: bytes) -> None:
    maker = await asyncio.create_subprocess_exec(
        *[sys.executable, "-P", "-m", "rounds_ao.keys.make", str(path)],
        stdin=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        _, complaint = await maker.communicate(f"{seed.hex()}\n".encode())
    finally:
        with suppress(ProcessLookupError):
            maker.kill()
        await maker.wait()
    if maker.returncode:
        reason = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise _unusable(f"The wallet cannot be made in the data folder: {reason}.")


def _unusable(message: str) -> RoundsError:
    return RoundsError(Code.STORAGE_FAILED, message)

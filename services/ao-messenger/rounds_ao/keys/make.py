"""A program that makes the key file named by its argument, from the seed on its input if any.

It runs apart from the service because finding primes would hold Python's lock for seconds.
"""

import fcntl
import os
import sys
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import rsa

from rounds_ao.keys import jwk
from rounds_ao.keys.seed import derive


def make(path: Path, seed: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)  # Held until this program ends.
    if path.exists():
        return
    if seed:
        key = derive(seed)
    else:
        key = rsa.generate_private_key(jwk.EXPONENT, jwk.KEY_BITS).private_numbers()
    draft = path.with_suffix(".new")
    with draft.open("wb") as file:
        file.write(jwk.dump(key))
        file.flush()
        os.fsync(file)
    draft.rename(path)
    os.fsync(folder)


if __name__ == "__main__":
    os.umask(0o077)
    try:
        make(Path(sys.argv[1]), bytes.fromhex(input()))
    except OSError as error:
        sys.exit(error.strerror)

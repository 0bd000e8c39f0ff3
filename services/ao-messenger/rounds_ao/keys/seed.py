"""The key that AO's JavaScript tools derive from a seed phrase (human-crypto-keys, node-forge)."""

import hashlib
import hmac
import math
import unicodedata

import gmpy2
from cryptography.hazmat.primitives.asymmetric import rsa

from rounds_ao.keys.jwk import EXPONENT, KEY_BITS, numbers_of

PRIME_BITS = KEY_BITS // 2


def seed_of(phrase: str) -> bytes:
    """BIP-39, with no passphrase."""
    words = " ".join(unicodedata.normalize("NFKD", phrase).split())
    return hashlib.pbkdf2_hmac("sha512", words.encode(), b"mnemonic", 2048)


def derive(seed: bytes) -> rsa.RSAPrivateNumbers:
    """Takes seconds of CPU."""
    generator = _Generator(seed)
    p, q = _next_prime(generator), _next_prime(generator)
    while True:
        p, q = max(p, q), min(p, q)
        if p % EXPONENT == 1:
            p = _next_prime(generator)
        elif q % EXPONENT == 1 or (p * q).bit_length() != KEY_BITS:
            q = _next_prime(generator)
        else:
            return numbers_of(p, q)


class _Generator:
    """HMAC-DRBG with SHA-256 (NIST SP 800-90A)."""

    def __init__(self, seed: bytes) -> None:
        self._key, self._value = bytes(32), b"\x01" * 32
        self._update(b"\x00" + seed)
        self._update(b"\x01" + seed)

    def draw(self, size: int) -> bytes:
        drawn = b"".join(self._advance() for _ in range(math.ceil(size / 32)))
        self._update(b"\x00")
        return drawn[:size]

    def _advance(self) -> bytes:
        self._value = hmac.digest(self._key, self._value, "sha256")
        return self._value

    def _update(self, material: bytes) -> None:
        self._key = hmac.digest(self._key, self._value + material, "sha256")
        self._advance()


def _next_prime(generator: _Generator) -> int:
    while True:
        # node-forge draws one byte more than it uses, and starts after the next multiple of 30.
        number = int.from_bytes(generator.draw(PRIME_BITS // 8 + 1)[1:]) | 1 << PRIME_BITS - 1
        prime = int(gmpy2.next_prime(number + 30 - number % 30))
        if prime.bit_length() == PRIME_BITS:
            return prime

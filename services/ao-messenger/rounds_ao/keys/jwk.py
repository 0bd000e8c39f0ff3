"""An Arweave key as a JSON Web Key."""

import json
import math

import gmpy2
from cryptography.hazmat.primitives.asymmetric import rsa

from rounds_ao.items import KEY_BYTES, from_base64url, to_base64url

EXPONENT = 65537
KEY_BITS = 8 * KEY_BYTES


class BadKeyError(Exception):
    """Its message ends the sentence "The wallet …", and holds nothing of the key."""


def numbers_of(p: int, q: int) -> rsa.RSAPrivateNumbers:
    d = pow(EXPONENT, -1, (p - 1) * (q - 1))
    public = rsa.RSAPublicNumbers(EXPONENT, p * q)
    return rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public)


def dump(key: rsa.RSAPrivateNumbers) -> bytes:
    public = {"n": key.public_numbers.n, "e": key.public_numbers.e}
    private = {"d": key.d, "p": key.p, "q": key.q, "dp": key.dmp1, "dq": key.dmq1, "qi": key.iqmp}
    fields = {
        name: to_base64url(number.to_bytes(math.ceil(number.bit_length() / 8)))
        for name, number in (public | private).items()
    }
    return json.dumps({"kty": "RSA", **fields}).encode()


def load(content: bytes) -> rsa.RSAPrivateKey:
    n, e, p, q = _fields(content, "n", "e", "p", "q")
    if n.bit_length() != KEY_BITS or e != EXPONENT:
        raise BadKeyError(f"is not an Arweave key, which has {KEY_BITS} bits and e = {EXPONENT}")
    # OpenSSL's own check of the same takes many times as long.
    if p * q != n or p == q or not all(gmpy2.is_prime(f) and f % EXPONENT != 1 for f in (p, q)):
        raise BadKeyError("is damaged: its numbers do not fit together")
    return numbers_of(p, q).private_key(unsafe_skip_rsa_key_validation=True)


def _fields(content: bytes, *names: str) -> list[int]:
    try:
        fields = json.loads(content)
        if isinstance(fields, str):  # As secret stores often export it.
            fields = json.loads(fields)
    except ValueError:
        raise BadKeyError("is not JSON") from None
    try:
        return [int.from_bytes(from_base64url(fields[name])) for name in names]
    except (KeyError, TypeError, ValueError):
        raise BadKeyError(f"is not a private RSA JWK, with {', '.join(names)}") from None

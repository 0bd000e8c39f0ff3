"""Signed data items, the form in which AO takes a message (Arweave's ANS-104)."""

import base64
import hashlib
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from rounds_contracts.ao import TAG_BYTES, Tag
from rounds_contracts.errors import Code, RoundsError

KEY_BYTES = 512
_RSA = b"\x01\x00"
_PSS = padding.PSS(padding.MGF1(hashes.SHA256()), padding.PSS.MAX_LENGTH)


def to_base64url(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


def from_base64url(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")


@dataclass(frozen=True)
class Draft:
    """An item without its owner and signature. An absent target or anchor is empty."""

    tags: Sequence[Tag]
    data: bytes
    target: bytes = b""
    anchor: bytes = b""

    def __post_init__(self) -> None:
        for name, value in (("target", self.target), ("anchor", self.anchor)):
            if len(value) not in (0, 32):
                raise RoundsError(Code.INVALID_REQUEST, f"{name}: must be 32 bytes", name)

    def digest(self, owner: bytes) -> bytes:
        """What is signed: Arweave's deep hash of the item's parts."""
        head = (b"dataitem", b"1", b"1", owner, self.target, self.anchor)
        parts = (*head, encode_tags(self.tags), self.data)
        folded = _sha384(b"list%d" % len(parts))
        for part in parts:
            folded = _sha384(folded + _sha384(_sha384(b"blob%d" % len(part)) + _sha384(part)))
        return folded

    def assemble(self, owner: bytes, signature: bytes) -> bytes:
        tags = encode_tags(self.tags)
        optional = (b"\x01" + part if part else b"\x00" for part in (self.target, self.anchor))
        sizes = struct.pack("<QQ", len(self.tags), len(tags))
        return b"".join([_RSA, signature, owner, *optional, sizes, tags, self.data])


class Signer:
    def __init__(self, key: rsa.RSAPrivateKey) -> None:
        self._key = key
        self._owner = key.public_key().public_numbers().n.to_bytes(KEY_BYTES)
        self.address = to_base64url(hashlib.sha256(self._owner).digest())

    def sign(self, draft: Draft) -> bytes:
        """The salt is random, so signing the same draft again makes another message."""
        signature = self._key.sign(draft.digest(self._owner), _PSS, hashes.SHA256())
        return draft.assemble(self._owner, signature)


def id_of(item: bytes) -> str:
    return to_base64url(hashlib.sha256(item[len(_RSA) :][:KEY_BYTES]).digest())


def encode_tags(tags: Sequence[Tag]) -> bytes:
    """As an Avro array of name and value."""
    if not tags:
        return b""
    texts = [text.encode() for tag in tags for text in (tag.name, tag.value)]
    encoded = b"".join([_varint(len(tags)), *(_varint(len(t)) + t for t in texts), b"\x00"])
    if len(encoded) > TAG_BYTES:
        size = f"{len(encoded):,} bytes with the protocol's own"
        message = f"tags: take {size}, over the limit of {TAG_BYTES:,}. Use data instead."
        raise RoundsError(Code.LIMIT_EXCEEDED, message, "tags")
    return encoded


def _varint(number: int) -> bytes:
    rest, encoded = number << 1, bytearray()  # Zigzag, for a number that is never negative.
    while rest > 0x7F:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*encoded, rest])


def _sha384(content: bytes) -> bytes:
    return hashlib.sha384(content).digest()

"""Certificates and NATS credentials, made on the spot."""

import base64
import binascii
import json
import os
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import nkeys
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def certificate(path):
    """Writes a self-signed one for 127.0.0.1 with its key. It serves as its own authority."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={path.stem}")
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(hours=1))
        .add_extension(address, critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(signed.public_bytes(pem) + secret)
    return path


def nats_operator(creds):
    """Writes a user's .creds file, and gives the server's configuration that trusts it."""
    operator, account, user = (
        _key_pair(kind)
        for kind in (nkeys.PREFIX_BYTE_OPERATOR, nkeys.PREFIX_BYTE_ACCOUNT, nkeys.PREFIX_BYTE_USER)
    )
    unlimited = dict.fromkeys(("subs", "data", "payload", "conn"), -1)
    parts = {
        "NATS USER JWT": _jwt(account, user, type="user", **unlimited),
        "USER NKEY SEED": user.seed.decode(),
    }
    creds.write_text(
        "".join(
            f"-----BEGIN {n}-----\n{text}\n------END {n}------\n\n" for n, text in parts.items()
        )
    )
    trusted = _jwt(operator, account, type="account", limits=unlimited)
    return f"""
        operator: "{_jwt(operator, operator, type="operator")}"
        resolver: MEMORY
        resolver_preload: {{ {account.public_key.decode()}: "{trusted}" }}
    """


def _key_pair(kind):
    raw = bytes([nkeys.PREFIX_BYTE_SEED | kind >> 5, (kind & 31) << 3]) + os.urandom(32)
    checksum = binascii.crc_hqx(raw, 0).to_bytes(2, "little")
    return nkeys.from_seed(base64.b32encode(raw + checksum).rstrip(b"="))


def _jwt(issuer, subject, **nats):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    names = {"iss": issuer.public_key.decode(), "sub": subject.public_key.decode()}
    parts = {"typ": "JWT", "alg": "ed25519-nkey"}, {**names, "nats": {**nats, "version": 2}}
    signed = b".".join(encoded(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + encoded(issuer.sign(signed))).decode()

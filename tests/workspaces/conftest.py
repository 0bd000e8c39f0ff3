from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from rounds_ao.keys import jwk
from rounds_gateway import moving


@pytest.fixture(scope="session")
def wallet():
    return jwk.dump(rsa.generate_private_key(65537, 4096).private_numbers())


@pytest.fixture
def stack(stack, wallet, tmp_path, monkeypatch):
    monkeypatch.setattr(moving, "SETTLE_SECONDS", 0.05)
    monkeypatch.setattr(moving, "LONGEST_PAUSE", 0.05)
    (path := tmp_path / "wallet.json").write_bytes(wallet)
    ao = {"ao_tools": True, "ao_wallet": str(path), "ao_mode": "legacy"}
    stack.settings |= ao | {"lease_seconds": 1}
    return stack


@pytest.fixture(scope="session")
def released():
    """A backup in format 1 of the workspace `clinic`, with every table in use. Model-written.

    Never make it again: later releases must go on reading these very bytes.
    """
    return (Path(__file__).parent / "format-1.rounds.zip").read_bytes()

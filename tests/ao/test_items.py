"""The signed format, against items that the JavaScript libraries made."""

import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rounds_ao.items import Draft, Signer, encode_tags, from_base64url, id_of
from rounds_contracts.ao import Tag
from rounds_contracts.errors import RoundsError
from tests.support.ao import read_item
from tests.support.public_data import DATA, needs_data


@pytest.fixture
def vectors():
    return json.loads((DATA / "ao" / "vectors.json").read_bytes())


@needs_data
def test_every_recorded_item_is_rebuilt_byte_for_byte(vectors):
    owner = from_base64url(vectors["public_key"]["n"])
    assert len(vectors["items"]) == 14
    for item in vectors["items"]:
        raw = base64.b64decode(item["raw_base64"])
        draft = Draft(
            [Tag(**tag) for tag in item["tags"]],
            base64.b64decode(item["data_base64"]),
            from_base64url(item["target"] or ""),
            bytes.fromhex(item["anchor_hex"] or ""),
        )
        assert draft.digest(owner).hex() == item["deep_hash_hex"], item["name"]
        assert draft.assemble(owner, raw[2:514]) == raw, item["name"]
        # The scripted network's reader is held to the same items.
        assert id_of(raw) == read_item(raw).id == item["id"]


@needs_data
def test_what_the_libraries_refuse_is_refused(vectors):
    for given_ in (case["input"] for case in vectors["rejected"]):
        with pytest.raises(RoundsError, match=next(iter(given_))):
            Draft(
                [Tag(**tag) for tag in given_.get("tags", [])],
                b"",
                from_base64url(given_.get("target", "")),
                given_.get("anchor", "").encode(),
            ).digest(b"")


def test_tags_are_avro_and_limited_in_bytes():
    assert encode_tags([Tag(name="Action", value="é")]) == b"\x02\x0cAction\x04\xc3\xa9\x00"
    assert len(encode_tags([Tag(name="a", value="x" * 2042)] * 2)) == 4094
    with pytest.raises(RoundsError, match="4,097 bytes"):
        encode_tags([Tag(name="a", value="x" * 2042), Tag(name="a", value="x" * 2045)])


@settings(max_examples=40)
@given(
    pairs=st.lists(st.tuples(st.text(min_size=1, max_size=20), st.text(max_size=70)), max_size=8),
    data=st.binary(),
    target=st.sampled_from([b"", bytes(range(32))]),
)
def test_any_item_verifies_and_reads_back(key, pairs, data, target):
    signer = Signer(key)
    raw = signer.sign(Draft([Tag(name=name, value=value) for name, value in pairs], data, target))
    item = read_item(raw)
    assert (item.tags, item.data, from_base64url(item.target)) == (pairs, data, target)
    assert (item.id, item.owner) == (id_of(raw), signer.address)

"""Paths, event streams, settings and waits."""

import asyncio
import time
from contextlib import suppress
from email.utils import formatdate
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rounds_contracts.base import agent_id
from rounds_contracts.errors import RoundsError
from rounds_research.files import paths
from rounds_research.tools.paging import page, split_page
from rounds_shared.http import read_frames
from rounds_shared.retry import retry_after
from rounds_shared.settings import SetupError, load_settings


@given(st.text("ab./\\~:#1\0é"))
def test_an_accepted_path_stays_in_its_folder(path):
    with suppress(RoundsError):
        clean = paths.checked(path)
        assert (Path("/agent") / clean).resolve() == Path(f"/agent/{clean}") != Path("/agent")
        assert paths.checked(clean) == clean


@given(st.text())
def test_an_id_is_its_own_id(name):
    assert agent_id(agent_id(name)) == agent_id(name)


@given(st.text(), st.integers(1, 9))
def test_pages_join_up_to_the_whole_text(text, size):
    offset, joined = 0, ""
    while offset is not None:
        part, offset = split_page(page(text, offset, size))
        joined += part
    assert joined == text


@given(st.lists(st.integers(0, 60)))
def test_an_event_stream_may_be_split_anywhere(cuts):
    stream = "data: é\r\ndata:🧬\r\n\r\n: note\n\nid: 7\ndata: x\n\ndata: unfinished".encode()

    async def chunks():
        edges = [0, *sorted(cuts), len(stream)]
        for start, end in pairwise(edges):
            yield stream[start:end]

    async def frames():
        return [(frame.data, frame.id) async for frame in read_frames(chunks())]

    assert asyncio.run(frames()) == [("é\n🧬", None), ("x", "7")]


def test_retry_after_is_seconds_or_a_date():
    assert [retry_after(text) for text in ("2", "0.5", "soon", "", None)] == [2, 0.5, 0, 0, 0]
    assert 50 < retry_after(formatdate(time.time() + 60, usegmt=True)) <= 60


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("ROUNDS_MODEL", "gpt", "anthropic:NAME"),
        ("ROUNDS_SOURCES", "library,google", "'pubmed'"),
        ("ROUNDS_MODEL_URL", "localhost:11434", "http://"),
        ("ROUNDS_PORT", "many", "integer"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value, cause):
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=f"^{name}: .*{cause}"):
        load_settings()

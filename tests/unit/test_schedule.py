from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rounds_contracts.watches import WatchSpec
from rounds_research.watches.schedule import next_run

BERLIN = ZoneInfo("Europe/Berlin")
NIGHTLY = WatchSpec(query="x", cron="30 2 * * *", timezone="Europe/Berlin")


@pytest.mark.parametrize(
    ("start", "times"),
    [
        (datetime(2026, 3, 27, 12, tzinfo=UTC), ["28 02:30", "29 03:00", "30 02:30"]),
        (datetime(2026, 10, 23, 12, tzinfo=UTC), ["24 02:30", "25 02:30", "26 02:30"]),
    ],
)
@given(delays=st.lists(st.integers(0, 3 * 3600), min_size=3, max_size=3))
def test_a_change_of_clocks_neither_skips_nor_doubles_a_run_however_late_it_ends(
    start, times, delays
):
    now, ran = start, []
    for delay in delays:
        due = next_run(NIGHTLY, now)
        ran.append(f"{due.astimezone(BERLIN):%d %H:%M}")
        now = due + timedelta(seconds=delay)
    assert ran == times

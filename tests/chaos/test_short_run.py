"""One volley of `scripts/chaos`, with a short lease."""

import math

import pytest

from tests.chaos import checker, plan, run
from tests.chaos.checker.figures import figures

# A loaded machine can delay anything, so every turn must end here, but in no set time.
SHORT = plan.Shape(
    seed=1,
    turns=40,
    faults=12,
    lease=2,
    # No turn needs ao-messenger, and starting processes is most of the cost.
    services=tuple(service for service in plan.Shape.services if service != plan.AO),
    workspaces=4,
    volley_faults=12,
    volley_seconds=4,
    calm_seconds=0,
    resume_seconds=math.inf,
    settle_seconds=120,
)


@pytest.mark.timeout(300)
async def test_nothing_is_lost_or_doubled_under_a_volley_of_faults(tmp_path):
    record = await run.record(SHORT, tmp_path)

    assert checker.violations(record) == {}
    done = figures(record)
    assert done["faults"] == SHORT.faults
    assert done["delegated turns"] > SHORT.turns / 2
    assert all(done[kind] for kind in ("file versions", "relays", "questions"))

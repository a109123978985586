"""`kill -9` at random moments. MORTISE_SEED repeats a run's choices, though not its timing."""

import os
import random
from contextlib import closing

import pytest

from testbed import addresses
from testbed.crashes import Campaign
from testbed.ledger import Ledger


@pytest.mark.parametrize(
    ("scripts", "kills"),
    [
        ("local", 9),
        ("ssh", 3),
        # 200 in all, in parts that can run side by side.
        *[pytest.param("local", 70, marks=pytest.mark.full)] * 2,
        *[pytest.param("ssh", 30, marks=pytest.mark.full)] * 2,
    ],
)
def test_a_kill_leaves_no_orphan_or_duplicate_and_runs_no_script_twice(
    request, cloud, tmp_path, capsys, scripts, kills
):
    seed = int(os.environ.get("MORTISE_SEED") or random.randrange(2**32))
    with capsys.disabled():
        print(f"\nMORTISE_SEED={seed}")
    over_ssh = scripts == "ssh"
    shop = request.getfixturevalue("hosted_shop" if over_ssh else "aws_shop")
    cloud.behaviour.lag = 0.05

    host = addresses.HOST if over_ssh else "127.0.0.1"
    with closing(Ledger(tmp_path / "ledger", host)) as ledger:
        campaign = Campaign(shop, cloud, ledger, seed, over_ssh)
        campaign.run(kills)
    with capsys.disabled():
        print(dict(sorted(campaign.tally.items())))

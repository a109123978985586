"""`kill -9` at random moments. MORTISE_SEED repeats a run's choices, though not its timing."""

import os
import random
from contextlib import closing

import pytest

from testbed import addresses
from testbed.crashes import Campaign
from testbed.ledger import Ledger


@pytest.fixture
def campaign(request, tmp_path, capsys):
    """Fails if a kill leaves an orphan or a duplicate, or makes a script run twice."""

    def run(shop, cloud, scripts, kills):
        seed = int(os.environ.get("MORTISE_SEED") or random.randrange(2**32))
        with capsys.disabled():
            print(f"\nMORTISE_SEED={seed}")
        over_ssh = scripts == "ssh"
        if over_ssh:
            request.getfixturevalue(f"{shop.target}_machines")
        host = addresses.HOST if over_ssh else "127.0.0.1"
        with closing(Ledger(tmp_path / "ledger", host)) as ledger:
            campaign = Campaign(shop, cloud, ledger, seed, over_ssh)
            campaign.run(kills)
        with capsys.disabled():
            print(dict(sorted(campaign.tally.items())))

    return run


@pytest.mark.parametrize(
    ("scripts", "kills"),
    [
        ("local", 6),
        ("ssh", 3),
        # 200 in all, in parts that can run side by side.
        *[pytest.param("local", 70, marks=pytest.mark.full)] * 2,
        *[pytest.param("ssh", 30, marks=pytest.mark.full)] * 2,
    ],
)
def test_a_kill_on_aws_leaves_no_orphan_or_duplicate_and_runs_no_script_twice(
    campaign, aws_shop, cloud, scripts, kills
):
    cloud.behaviour.lag = 0.05
    campaign(aws_shop, cloud, scripts, kills)


@pytest.mark.parametrize(
    ("openstack", "scripts", "kills"),
    [
        ("stand-in", "local", 3),
        pytest.param("stand-in", "local", 70, marks=pytest.mark.full),
        pytest.param("stand-in", "ssh", 30, marks=pytest.mark.full),
        pytest.param("real", "local", 14, marks=pytest.mark.full),
        pytest.param("real", "ssh", 6, marks=pytest.mark.full),
    ],
    indirect=["openstack"],
)
def test_a_kill_on_openstack_leaves_no_orphan_or_duplicate_and_runs_no_script_twice(
    campaign, openstack_shop, openstack, scripts, kills
):
    campaign(openstack_shop, openstack, scripts, kills)

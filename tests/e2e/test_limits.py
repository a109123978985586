"""Input past each limit is refused in plain words, within 1 GiB. bench/refusals.py times these."""

import os
import re
import subprocess

import pytest

from testbed.excess import CAPPED, CASES


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused(case, mortise):
    command = [*CAPPED, mortise.binary, *CASES[case](mortise.folder)]
    env = os.environ | mortise.env
    ended = subprocess.run(command, cwd=mortise.folder, env=env, capture_output=True, text=True)
    assert ended.returncode == 1, ended.stderr[:1000]
    assert re.search(r"(more|larger|longer) than \d+", ended.stderr), ended.stderr[:1000]

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_damaged_pgn_stays_within_bounds_and_within_its_game():
    done = subprocess.run(
        [sys.executable, "-m", "tests.sources.pgn.fuzzing", "8"],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("seed") == 8

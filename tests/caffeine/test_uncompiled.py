"""Kernels as plain Python, which checks every index, and costs no compiling for a direct call."""

import os
import subprocess
import sys
from pathlib import Path


def test_each_move_does_its_job_within_its_arrays():
    moves = Path(__file__).with_name("uncompiled_moves.py")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", moves],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout

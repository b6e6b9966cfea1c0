import os
import subprocess
import sys
from pathlib import Path

SCRIPT = """
from pathlib import Path
from caffeine.engine import kernel, tree
print(kernel._writable_cache() in Path(tree.end.stats.cache_path).parents)
"""


def test_a_cache_that_cannot_be_written_gives_way_to_a_temporary_one(tmp_path):
    (tmp_path / "file").touch()
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache")},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "True\n" and "is not writable" in done.stderr


def test_a_kernel_shares_no_code_whose_rounding_would_depend_on_the_order_of_loading(tmp_path):
    script = (
        "import numpy as np; from caffeine.engine import data, interval, tree;"
        "inputs = data.Inputs(*np.ones((2, 1, 1)), *np.ones((3, 1)));"
        "interval.enclose(tree.constant_tree(), inputs);"
        "print(*interval.enclose.inspect_llvm().values())"
    )
    code = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        text=True,
    )
    assert "define internal" in code and "define linkonce_odr" not in code

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

CALLEE = """
from typing import NamedTuple
from caffeine.engine.kernel import kernel

STEP, POLICY = 1, "greedy"

class Pair(NamedTuple):
    a: int
    b: int

@kernel
def advance(pair: Pair) -> int:
    return pair.a + STEP
"""
CALLER = """
from caffeine.engine.kernel import kernel
from toy import callee

@kernel
def twice(pair: callee.Pair) -> int:
    return 2 * callee.advance(pair)

print(twice(callee.Pair(a=10, b=20)))
"""
FIT = """
import numpy as np
from caffeine import CaffeineRegressor
X = np.random.default_rng(1).uniform(1, 3, (60, 3))
y = np.log(X[:, 0] + X[:, 1] ** 2) / X[:, 2] + np.sin(5 * X[:, 0]) / 20
front = CaffeineRegressor(effort=0.03, max_size=40).fit(X, y).front_
print([model.to_dict() for model in front])
"""


def start(script, **variables):
    variables = {"PYTHONPATH": ROOT, "PYTHONDONTWRITEBYTECODE": 1} | variables
    return subprocess.Popen(
        [sys.executable, "-c", script],
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run(script, **variables):
    process = start(script, **variables)
    out, err = process.communicate()
    assert process.returncode == 0, err
    return out, err


@pytest.fixture
def toy(tmp_path):
    """Writes a package of two kernels, and gives the variables under which it runs."""

    def write(callee=CALLEE, cache="cache"):
        (tmp_path / "toy").mkdir(exist_ok=True)
        (tmp_path / "toy" / "callee.py").write_text(callee)
        (tmp_path / "toy" / "caller.py").write_text(CALLER)
        return {"NUMBA_CACHE_DIR": tmp_path / cache, "PYTHONPATH": f"{ROOT}{os.pathsep}{tmp_path}"}

    return write


def test_an_edit_recompiles_a_kernel_only_if_it_depends_on_it(toy):
    def after(old, new):
        out, err = run("import toy.caller", **toy(CALLEE.replace(old, new)))
        return int(out), "Compiling" in err

    assert after("", "") == (22, True)
    assert after('"greedy"', '"patient"\n\ndef choose(): return POLICY') == (22, False)
    assert after("POLICY = 1", "POLICY = 2") == (24, True)
    assert after("+ STEP", "- STEP") == (18, True)
    assert after("a: int\n    b: int", "b: int\n    a: int") == (22, True)


def test_of_processes_that_start_together_one_compiles(toy):
    counting = "from toy.caller import twice; print(sum(twice.entry.stats.cache_misses.values()))"
    variables = toy()
    processes = [start(counting, **variables) for _ in range(2)]
    assert sorted(process.communicate()[0] for process in processes) == ["22\n0\n", "22\n1\n"]


def test_a_process_killed_while_it_compiles_leaves_nothing_in_the_way(toy):
    dying = (
        "import os; from caffeine.engine import kernel;"
        "kernel._say_why_it_pauses = lambda: os.kill(os.getpid(), 9); import toy.caller"
    )
    process = start(dying, **toy())
    assert process.communicate()[0] == "" and process.returncode == -9
    assert run("import toy.caller", **toy())[0] == "22\n"


def test_a_cache_that_cannot_be_written_gives_way_to_a_temporary_one(toy, tmp_path):
    (tmp_path / "file").touch()
    script = "from caffeine.compiling import *; print(compile_in_background()); import toy.caller"
    out, err = run(script, **toy(cache="file/cache"))
    assert out == "None\n22\n" and "is not writable" in err


def test_the_front_is_the_same_when_just_compiled_and_when_loaded(tmp_path):
    # The kernel that tunes trees shares most of its callees with the others, which are loaded.
    afresh = f"""
from pathlib import Path
from unittest.mock import patch
from caffeine.engine.polish import polish
with patch("caffeine.engine.kernel._folder", lambda: Path({str(tmp_path)!r})):
    polish.entry
"""
    run(FIT)
    cold, said = run(afresh + FIT)
    assert "Compiling" in said and cold.count("expression") > 3
    assert run(FIT) == (cold, "")


def test_the_background_process_compiles_all_that_a_fit_calls_and_only_once():
    script = f"""
import sys
from caffeine import compiling
compiling.receipt().unlink(missing_ok=True)
assert compiling.compile_in_background().wait() == 0
assert compiling.compile_in_background() is None and "numba" not in sys.modules
from caffeine import warmup
warmup._compile()
from numba.core import event
with event.install_recorder("numba:compiler_lock") as loads:
    exec({FIT!r})
assert not loads.buffer
"""
    run(script)


def test_plain_python_fits_as_the_compiled_kernels_do_and_checks_every_index():
    script = """
import numpy as np
from caffeine import CaffeineRegressor
X = np.random.default_rng(1).uniform(1, 3, (16, 2))
options = dict(effort=0.001, max_size=14)
print(CaffeineRegressor(**options).fit(X, 3 / (X[:, 0] + 2 * X[:, 1])).model_)
"""
    assert run(script, NUMBA_DISABLE_JIT=1)[0] == run(script)[0] == "3/(x0 + 2*x1)\n"

"""Time each search, baseline and command on a small, a usual and a tenfold job.

Run any `model` with each `--search` beforehand, so that they are compiled.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from caffeine import CaffeineRegressor
from pipeline.baselines.methods import METHODS
from pipeline.baselines.tuning import fit_baseline
from pipeline.exports import FORMATS

# Rows, inputs, outputs.
JOBS = {"small": (24, 3, 1), "usual": (243, 13, 6), "tenfold": (2430, 130, 60)}
SEARCHES = ("guided", "whigham", "ge", "sux")


def table(rows: int, inputs: int, outputs: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each output is a saturating function of five inputs, with 1 % of noise."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 4, (rows, inputs))).add_prefix("x")
    a, b, c, d, e = X.to_numpy().T[rng.integers(inputs, size=(5, outputs))]
    Y = (np.arctan(a * b / c) * d + np.sqrt(e)) * rng.normal(1, 0.01, a.shape)
    return X, pd.DataFrame(Y.T).add_prefix("y")


def python(*words: object) -> None:
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)


def calls(shape: tuple[int, int, int], folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    X, Y = table(*shape)
    regressors = {search: CaffeineRegressor(search=search, loss="squared") for search in SEARCHES}
    for search, regressor in regressors.items():
        yield f'`fit`, one output, `search="{search}"`', partial(regressor.fit, X, Y.y0)
    many = pd.concat([X] * 100)
    yield "`predict` in Python, 100 times the rows", partial(regressors["guided"].predict, many)
    for method in METHODS:
        yield f"baseline, one output: {method}", partial(fit_baseline, method, X, Y.y0)

    command, path = partial(partial, python, "-m", "pipeline"), folder / "table.csv"
    X.join(Y).to_csv(path, index=False)
    words = *(f"--target={name}" for name in Y), "--effort=0.02", "--no-baselines"
    yield "`model --effort 0.02 --no-baselines`", command("model", path, "--out", folder, *words)
    yield "`predict`", command("predict", folder, path)
    for format in FORMATS:
        yield f"`export --format {format}`", command("export", folder, "--format", format)
    words = "--train", str(len(X)), "--test", "1"
    yield "`generate ota`, as many rows", command("generate", "--out", folder / "ota", *words)


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def main() -> None:
    X, Y = table(*JOBS["small"])
    for search in SEARCHES:
        CaffeineRegressor(search=search, effort=0.01).fit(X, Y.y0)
    for code in (
        "import caffeine",
        "from caffeine import CaffeineRegressor",
        "import pipeline.api",
    ):
        print(f"`{code}`: {seconds(partial(python, '-c', code)):.2f} s")
    timings = {}
    for name, shape in JOBS.items():
        with tempfile.TemporaryDirectory() as folder:
            timings[name] = {label: seconds(call) for label, call in calls(shape, Path(folder))}
    print("\n| Seconds |", " | ".join(JOBS), "|\n|---|---|---|---|")
    for label, row in pd.DataFrame(timings).iterrows():
        print(f"| {label} |", " | ".join(f"{value:.2f}" for value in row), "|")


if __name__ == "__main__":
    main()

"""Default settings from a cold start, on many rows, on many inputs, and on two cores."""

import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.regression.rivals import warm_up
from caffeine import CaffeineRegressor, relative_error

NOISE = 0.01
SHAPES = [(1000, 13), (100_000, 13), (1000, 1000)]


def sample(rows: int, inputs: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A gain-like function of eight inputs; the rows, the clean target, and which eight."""
    X = np.random.default_rng(seed).uniform(1, 3, (rows, inputs))
    active = np.linspace(0, inputs - 1, 8).astype(int)
    a, b, c, d, e, f, g, h = X[:, active].T
    return X, 4 * np.sqrt(a * b) / (1 + c / d) + e**2 / f - 2 * np.log(g + h), active


def measure(rows: int, inputs: int, jobs: int) -> tuple[float, str, tuple[str, ...]]:
    warnings.simplefilter("ignore")
    warm_up()
    X, y, active = sample(rows, inputs, 0)
    y += np.random.default_rng(1).normal(0, NOISE * np.ptp(y[:1000]), rows)
    started = time.perf_counter()
    fit = CaffeineRegressor(n_jobs=jobs).fit(X, y)
    seconds = time.perf_counter() - started
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    X_test, y_test, _ = sample(2000, inputs, 2)
    error = relative_error(y_test, fit.predict(X_test), float(np.ptp(y[:1000])))
    used, wanted = set(fit.model_.used_inputs), {f"x{index}" for index in active}
    line = (
        f"{rows} x {inputs}, {jobs} job(s): {seconds:.1f} s, {memory:.0f} MB, "
        f"{error:.3%} from the clean target, {len(used & wanted)} of 8 inputs "
        f"and {len(used - wanted)} others"
    )
    return seconds, line, tuple(map(str, fit.front_))


def first_fit() -> None:
    """Time a small fit in a new process, with an empty cache and then with a full one."""
    code = "from benchmarks.regression.rivals import warm_up; warm_up()"
    with tempfile.TemporaryDirectory() as cache:
        for label in ("cold", "warm"):
            started = time.perf_counter()
            environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", code], env=environment, check=True)
            print(f"imports and a first fit, {label}: {time.perf_counter() - started:.1f} s")


def main() -> None:
    first_fit()
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for shape in SHAPES:
            print(pool.submit(measure, *shape, 1).result()[1], flush=True)
        for shape in ((243, 13), SHAPES[0]):
            one, two = (pool.submit(measure, *shape, jobs).result() for jobs in (1, 2))
            same = "the same front" if one[2] == two[2] else "DIFFERENT FRONTS"
            print(f"{shape}: {one[0]:.2f} s, {two[0]:.2f} s on two: {one[0] / two[0]:.2f}x, {same}")


if __name__ == "__main__":
    main()

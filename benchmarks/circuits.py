"""Default equations beside the best black box, on circuits that are varied by their sizes."""

import argparse
import hashlib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from caffeine import CaffeineRegressor, Scale
from pipeline import api
from pipeline.baselines.tuning import fit_baseline
from pipeline.store.dataset import TEST_FILE, TRAIN_FILE, read_dataset

TRAIN_ROWS, TEST_ROWS = 243, 400
BLACK_BOXES = ("Gaussian process", "neural network", "MARS", "SVM")
# Frequencies, times, currents, charges and power miss relatively; the rest in their own units.
RELATIVE = {"fu", "gbw", "slew", "srp", "srn", "power", "idd", "td", "q", "energy", "id"}
# A formula of the inputs is exact, and would flatter the mean.
FORMULAS = {"area"}
QUANTILES = {"median": 0.5, "p90": 0.9}


class Case(NamedTuple):
    """One output of one generated folder, without the rows that lack it."""

    folder: Path
    output: str
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray
    bounds: dict[str, tuple[float, float]]

    def misses(self, predicted: np.ndarray) -> np.ndarray:
        return Scale("log" if self.output in RELATIVE else "linear").misses(self.y_test, predicted)

    def quantiles(self, predicted: np.ndarray) -> np.ndarray:
        return np.quantile(self.misses(predicted), list(QUANTILES.values()))

    def rms_over_constant(self, predicted: np.ndarray) -> float:
        norm = np.linalg.norm
        return float(norm(predicted - self.y_test) / norm(self.y.mean() - self.y_test))


def generated(study: str, name: str, seed: int, data: Path) -> Path:
    folder = data / f"{name}-{seed}"
    if not (folder / TEST_FILE).exists():
        api.generate(study, out=folder, train=TRAIN_ROWS, test=TEST_ROWS, seed=seed)
    return folder


def cases(folder: Path) -> Iterator[Case]:
    dataset = read_dataset(folder)
    bounds = {item.name: (item.low, item.high) for item in dataset.inputs}
    tables = [pd.read_csv(folder / name) for name in (TRAIN_FILE, TEST_FILE)]
    for name in (output.name for output in dataset.outputs if output.name not in FORMULAS):
        train, test = (table.dropna(subset=name) for table in tables)
        rows = train[[*bounds]], train[name].to_numpy(), test[[*bounds]], test[name].to_numpy()
        yield Case(folder, name, *rows, bounds)


def black_box_quantiles(case: Case, scale: Scale) -> np.ndarray:
    """The least median and the least 90th percentile that any black box reaches.

    Each tunes for itself whether to take logarithms of the inputs and of y. It also gets a try on
    our `scale`, if that is relative.
    """
    scales = dict.fromkeys([Scale(), scale])
    tries = [column for each in scales for column in _black_box_predictions(case, each)]
    return np.min([case.quantiles(predicted) for predicted in tries], axis=0)


def _black_box_predictions(case: Case, scale: Scale) -> np.ndarray:
    """A row a method, kept beside the data."""
    digest = hashlib.sha256(scale.forward([*case.y, *case.y_test]).tobytes()).hexdigest()[:12]
    path = case.folder.parent / "black-boxes" / f"{case.folder.name}-{case.output}-{digest}.npy"
    if not path.exists():
        fits = [fit_baseline(name, case.X, case.y, scale=scale) for name in BLACK_BOXES]
        path.parent.mkdir(exist_ok=True)
        np.save(path, [fit.predict(case.X_test) for fit in fits])
    return np.load(path)


def measure(case: Case, seed: int, effort: float) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    fit = CaffeineRegressor(random_state=seed, effort=effort, bounds=case.bounds)
    best, short = fit.fit(case.X, case.y).predict(case.X_test), fit.short_.predict(case.X_test)
    ours, theirs = case.quantiles(best), black_box_quantiles(case, fit.scale_)
    stated = np.nanquantile(fit.expected_misses(fit.model_), 0.9)
    return {
        "circuit": case.folder.name.rpartition("-")[0],
        "output": case.output,
        "nodes": fit.model_.size,
        **dict(zip(QUANTILES, ours, strict=True)),
        **{f"{name} ratio": ratio for name, ratio in zip(QUANTILES, ours / theirs, strict=True)},
        "best rms": case.rms_over_constant(best),
        "short rms": case.rms_over_constant(short),
        "covered": np.mean(fit.scale_.misses(case.y_test, best) <= stated),
    }


def drain_current(rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """An EKV transistor from weak to strong inversion: about ten decades."""
    rng, thermal = np.random.default_rng(seed), 0.02585
    vgs, vds = rng.uniform(0.0, 1.2, rows), rng.uniform(0.1, 1.2, rows)
    width, length = np.exp(rng.uniform(np.log([1e-6, 0.15e-6]), np.log([2e-5, 2e-6]), (rows, 2))).T
    pinch_off = (vgs - 0.55 + 0.02 * vds) / 1.3
    forward, reverse = (
        np.logaddexp(0, v / (2 * thermal)) ** 2 for v in (pinch_off, pinch_off - vds)
    )
    current = 4e-7 * width / length * (forward - reverse) * (1 + 0.03e-6 * vds / length)
    return pd.DataFrame({"vgs": vgs, "vds": vds, "w": width, "l": length}), current


def drain_current_share(seed: int, effort: float) -> float:
    """The share of unseen rows within 25 %, from 240."""
    warnings.simplefilter("ignore")
    fit = CaffeineRegressor(random_state=seed, effort=effort).fit(*drain_current(240, seed))
    X, y = drain_current(2000, 1000 + seed)
    return float(np.mean(Scale("log").misses(y, fit.predict(X)) <= 0.25))


def report(runs: pd.DataFrame) -> None:
    medians = runs.groupby(["circuit", "output"], sort=False).median()
    print(medians.to_string(float_format="{:.3g}".format), end="\n\n")
    ratios = np.log(medians.filter(like="ratio"))
    print(np.exp(ratios.groupby("circuit", sort=False).mean()).round(2), end="\n\n")
    print("Over the best black box:", np.exp(ratios.mean()).round(2).to_dict())
    worse = runs[runs.filter(like="rms").max(axis=1) > 1]
    print(f"Worse than the constant in RMS: {len(worse)} of {len(runs)} fits")
    if len(worse):
        print(worse[["circuit", "output", "best rms", "short rms"]].round(3).to_string(index=False))
    print(f"Within the stated 90th percentile: {runs.covered.mean():.1%} of unseen rows,", end=" ")
    print(f"and 85 to 95 % in {runs.covered.between(0.85, 0.95).sum()} of {len(runs)} fits")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("circuits", type=Path, help="a folder of folders with a study.toml each")
    parser.add_argument("--data", type=Path, default=Path("results/benchmarks/circuits"))
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these circuits alone")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    found = sorted(args.circuits.glob("*/study.toml"))
    studies = {"miller": "miller"} | {path.parent.name: str(path) for path in found}
    jobs = [
        delayed(measure)(case, seed, args.effort)
        for seed in args.seeds
        for name in args.only or studies
        for case in cases(generated(studies[name], name, seed, args.data))
    ]
    runs = pd.DataFrame(Parallel(args.jobs)(jobs))
    runs.to_csv(args.data / "circuits.csv", index=False)
    report(runs)
    shares = (f"{drain_current_share(seed, args.effort):.1%}" for seed in args.seeds)
    print("Drain current within 25 %:", ", ".join(shares))


if __name__ == "__main__":
    main()

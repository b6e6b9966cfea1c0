"""Replay the two tasks of the epsilon-tube paper, tube against squared error.

python -m benchmarks.replay_tube --out docs/benchmarks
"""

import argparse
import itertools
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from caffeine import CaffeineRegressor, relative_error
from caffeine.papers import MATOUSEK, Evolution, Progress
from caffeine.papers.statistics import fit_residuals, share_within

# Table I. The paper gives no ranges, so these are ours.
TASKS = {
    "polynomial": (lambda x: 3 * x**4 - 3 * x + 1, np.linspace(-1, 1.25, 100)),
    "trigonometric": (lambda x: np.sin(x) + np.sin(2.5 * x), np.linspace(0, 2 * np.pi, 100)),
}
LOSSES = ("squared", "tube")
WILD_SHARES = (0.0, 0.12)
TOLERANCE = 0.05
SEARCHES = ("whigham", "ge", "sux", "guided")


def spoil(clean: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Move that share of the targets up or down, by one to three times their range."""
    rng, y = np.random.default_rng(seed), clean.copy()
    wild = rng.choice(len(y), round(share * len(y)), replace=False)
    y[wild] += rng.choice([-1, 1], len(wild)) * rng.uniform(1, 3, len(wild)) * np.ptp(clean)
    return y


def evolve(task: str, wild: float, loss: str, seed: int) -> dict[str, Any]:
    """The fittest individual as it evolved, with no refit, against the clean function."""
    function, x = TASKS[task]
    clean, log = function(x), list[Progress]()
    regressor = CaffeineRegressor(
        search="ge",
        grammar=task,
        loss=loss,
        max_size=60,
        random_state=seed,
        evolution=replace(MATOUSEK, observer=log.append),
    )
    started = time.perf_counter()
    regressor.fit(x[:, None], spoil(clean, wild, seed))
    seconds = time.perf_counter() - started
    last = log[-1]
    log.clear()  # The log and the population refer to each other.
    predicted, span = last.predict(x[:, None]), float(np.ptp(clean))
    error = relative_error(clean, predicted, span)
    exact = error < 1e-9
    return {
        "task": task,
        "wild": wild,
        "loss": loss,
        "exact": exact,
        "error": 100 * error,
        "within": 100 * share_within(predicted - clean, TOLERANCE * span),
        "laplace": np.nan if exact else fit_residuals(predicted - clean).better == "laplace",
        "rate": last.fitted / seconds,
        "predicted": predicted,
    }


def recover(search: str, loss: str, seed: int) -> dict[str, Any]:
    """Whether a search returns the clean equation when 12 % of the targets are wild."""
    X = np.random.default_rng(seed).uniform(0.5, 3, (150, 4))
    clean = 2 + 3 * X[:, 0] * X[:, 1] - 1.5 / X[:, 2]
    budget: dict[str, Any] = {"evolution": Evolution(generations=100)}
    if search == "guided":
        budget = {"max_time": 0.5}
    regressor = CaffeineRegressor(search=search, loss=loss, random_state=seed, **budget)
    model = regressor.fit(X, spoil(clean, 0.12, seed)).model_
    error = relative_error(clean, model.predict(X), float(np.ptp(clean)))
    recovered = str(model) == "2 + 3*x0*x1 - 1.5/x2"
    return {"search": search, "loss": loss, "recovered": recovered, "error": 100 * error}


def plot(runs: pd.DataFrame) -> Figure:
    """The paper's Figures 3 and 4: every run's final approximation."""
    figure = Figure(figsize=(11, 5), layout="constrained")
    panels = figure.subplots(len(TASKS), len(LOSSES) * len(WILD_SHARES), sharey="row").ravel()
    for axes, (case, group) in zip(panels, runs.groupby(["task", "wild", "loss"]), strict=True):
        task, wild, loss = case
        function, x = TASKS[task]
        clean = function(x)
        axes.plot(x, np.array(group["predicted"].tolist()).T, "C0", alpha=0.35, linewidth=0.8)
        axes.plot(x, clean, "k--")
        margin = 0.3 * np.ptp(clean)
        axes.set_ylim(clean.min() - margin, clean.max() + margin)
        axes.set_title(f"{task}: {loss}, {wild:.0%} wild", fontsize=10)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=2, help="processes; each run has one core")
    parser.add_argument("--out", type=Path, default=Path(), help="the folder for the plot")
    args = parser.parse_args()
    seeds = range(args.runs)
    with Parallel(args.jobs) as parallel:
        cases = itertools.product(TASKS, WILD_SHARES, LOSSES, seeds)
        runs = pd.DataFrame(parallel(delayed(evolve)(*case) for case in cases))
        trials = itertools.product(SEARCHES, LOSSES, seeds)
        recoveries = pd.DataFrame(parallel(delayed(recover)(*trial) for trial in trials))
    summary = runs.groupby(["task", "wild", "loss"]).agg(
        exact_runs=("exact", "sum"),
        median_error=("error", "median"),
        median_within_5=("within", "median"),
        laplace_better=("laplace", "sum"),
        of=("laplace", "count"),
        fits_a_second=("rate", "median"),
    )
    print(summary.round(2).to_string(), end="\n\n")
    by_search = recoveries.groupby(["search", "loss"], sort=False)
    summary = by_search.agg(recovered=("recovered", "sum"), median_error=("error", "median"))
    print(summary.round(2).to_string())
    args.out.mkdir(parents=True, exist_ok=True)
    plot(runs).savefig(args.out / "papers-tube.png", dpi=90)


if __name__ == "__main__":
    main()

"""Replay section 5 of the CAFFEINE paper (its Figure 7), with the guided search beside it.

python -m benchmarks.replay_caffeine paper_ota.csv --out docs/benchmarks
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from caffeine import CaffeineRegressor
from caffeine.papers import SECTION_5, Evolution, Progress
from caffeine.papers.plan import EXPONENTS, OPERATORS

TARGET = 0.05
VARIANTS: dict[str, dict[str, Any]] = {
    "Whigham": {"search": "whigham"},
    "Whigham, introns": {"search": "whigham", "introns": True},
    "Whigham, simple": {"search": "whigham", "grammar": "simple"},
    "GE": {"search": "ge"},
    "GE, introns": {"search": "ge", "introns": True},
    "GE, simple": {"search": "ge", "grammar": "simple"},
    "SUX/SM": {"search": "sux"},
}
GUIDED = "Guided"
STYLES = dict(
    zip([*VARIANTS, GUIDED], ["C0-", "C0--", "C0:", "C1-", "C1--", "C1:", "C2-", "k-"], strict=True)
)
# The guided search has no target to stop at, so it starts afresh with each of these in turn.
BUDGETS = 0.005 * 2.0 ** np.arange(8)


class Run(NamedTuple):
    """The best training error so far, after each generation or budget."""

    errors: np.ndarray
    seconds: np.ndarray
    fitted: int
    size: int


def evolve(X: pd.DataFrame, y: pd.Series, seed: int, evolution: Evolution, **options: Any) -> Run:
    log: list[tuple[float, float, int]] = []

    def observe(progress: Progress) -> None:
        log.append((progress.error, time.perf_counter() - started, progress.fitted))

    watched = replace(evolution, observer=observe)
    regressor = CaffeineRegressor(random_state=seed, evolution=watched, **options)
    started = time.perf_counter()
    regressor.fit(X, y)
    errors, seconds, fitted = np.array(log).T
    return Run(errors, seconds, int(fitted[-1]), regressor.front_[-1].size)


def guide(X: pd.DataFrame, y: pd.Series, seed: int) -> Run:
    """Under section 5.4's limits. The seconds are those of a whole `fit`."""
    errors, seconds = [], []
    limits: dict[str, Any] = {"operators": OPERATORS, "exponents": EXPONENTS, "max_depth": 1}
    for budget in BUDGETS:
        regressor = CaffeineRegressor(
            random_state=seed, max_time=budget, max_terms=7, loss="squared", **limits
        )
        started = time.perf_counter()
        front = regressor.fit(X, y).front_
        seconds.append(time.perf_counter() - started)
        errors.append(front[-1].train_error)
        if errors[-1] <= TARGET:
            break
    model = next((model for model in front if model.train_error <= TARGET), front[-1])
    return Run(np.minimum.accumulate(errors), np.maximum.accumulate(seconds), 0, model.size)


def replay(name: str, X: pd.DataFrame, y: pd.Series, runs: int) -> list[Run]:
    """One run goes unrecorded, to load the compiled code. The paper had no limit on size."""
    seeds = [runs, *range(runs)]
    if name == GUIDED:
        return [guide(X, y, seed) for seed in seeds][1:]
    return [evolve(X, y, seed, SECTION_5, max_size=1000, **VARIANTS[name]) for seed in seeds][1:]


def summarise(runs: list[Run]) -> dict[str, float]:
    """Generations and seconds are the means over the runs that succeed."""
    hits = [run for run in runs if run.errors[-1] <= TARGET]
    evolved = hits if runs[0].fitted else []
    return {
        "success, %": 100 * len(hits) / len(runs),
        "generations to 5 %": pd.Series([len(run.errors) - 1.0 for run in evolved]).mean(),
        "seconds to 5 %": pd.Series([run.seconds[-1] for run in hits]).mean(),
        "final error, %": 100 * float(np.mean([run.errors[-1] for run in runs])),
        "median size": float(np.median([run.size for run in runs])),
    }


def overall(by_output: list[list[Run]]) -> dict[str, float]:
    """The mean generations over all outputs, a failure counting as 500, and its standard error."""
    lengths = pd.DataFrame([[len(run.errors) - 1 for run in runs] for runs in by_output]).T
    return {
        "generations": lengths.mean().mean(),
        "standard error": np.linalg.norm(lengths.sem()) / len(by_output),
        "fits a second": fits_a_second([run for runs in by_output for run in runs]),
    }


def fits_a_second(runs: list[Run]) -> int:
    return round(sum(run.fitted for run in runs) / sum(run.seconds[-1] for run in runs))


def throughput(name: str, table: pd.DataFrame, inputs: int) -> dict[str, int]:
    """With the default `Evolution`: NSGA-II on both objectives, and up to 15 bases."""
    X, outputs = table.iloc[:, :inputs], table.columns[inputs:]
    rates = {}
    for loss in ("squared", "tube"):
        options = {"loss": loss, **VARIANTS[name]}
        runs = [evolve(X, table[y], 0, Evolution(), **options) for y in outputs[:1].append(outputs)]
        rates[f"baseline's fits a second, {loss}"] = fits_a_second(runs[1:])
    return rates


def plot(results: dict[tuple[str, str], list[Run]], outputs: list[str], by_time: bool) -> Figure:
    """The mean error over the runs. A run that has stopped keeps its last error."""
    figure = Figure(figsize=(11, 6), layout="constrained")
    grid = np.geomspace(0.004, 1.0, 150) if by_time else np.arange(501)
    panels = figure.subplots(-(-len(outputs) // 3), 3, squeeze=False, sharex=True).ravel()
    for output, axes in zip(outputs, panels, strict=False):
        for name in STYLES if by_time else VARIANTS:
            curves = []
            for run in results[name, output]:
                steps = run.seconds if by_time else np.arange(len(run.errors))
                reached = np.searchsorted(steps, grid, side="right")
                curves.append(np.append(np.nan, run.errors)[reached])
            curve = pd.DataFrame(curves)
            mean = curve.mean().where(curve.count() > len(curves) / 2)
            axes.plot(grid, 100 * mean, STYLES[name], label=name, linewidth=1.3)
        axes.axhline(100 * TARGET, color="0.7", linewidth=0.8)
        axes.set(title=output, ylim=(3, 11), xscale="log" if by_time else "linear")
    figure.supxlabel("seconds" if by_time else "generation")
    figure.supylabel("training error, % of range")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="a CSV file: inputs, then outputs")
    parser.add_argument("--inputs", type=int, default=13)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=2, help="processes; each run has one core")
    parser.add_argument("--out", type=Path, default=Path(), help="the folder for the plots")
    args = parser.parse_args()
    table = pd.read_csv(args.table)
    X, outputs = table.iloc[:, : args.inputs], list(table.columns[args.inputs :])
    cases = [(name, output) for name in STYLES for output in outputs]
    with Parallel(args.jobs) as parallel:
        replays = parallel(delayed(replay)(name, X, table[y], args.runs) for name, y in cases)
        rates = parallel(delayed(throughput)(name, table, args.inputs) for name in VARIANTS)
    results = dict(zip(cases, replays, strict=True))

    summary = pd.DataFrame({case: summarise(runs) for case, runs in results.items()}).T
    for measure in summary:
        wide = summary[measure].unstack().loc[list(STYLES), outputs]
        shown = wide.assign(mean=wide.mean(axis=1, skipna=False))
        if measure.startswith("generations"):
            shown = shown.drop(GUIDED)
        print(f"{measure}\n{shown.to_string(float_format='{:.3g}'.format, na_rep='-')}\n")
    totals = [overall([results[name, output] for output in outputs]) for name in VARIANTS]
    for rows in (totals, rates):
        print(pd.DataFrame(rows, list(VARIANTS)).round(1).to_string(), end="\n\n")
    args.out.mkdir(parents=True, exist_ok=True)
    for by_time, axis in ((False, "generations"), (True, "seconds")):
        plot(results, outputs, by_time).savefig(args.out / f"papers-{axis}.png", dpi=90)


if __name__ == "__main__":
    main()

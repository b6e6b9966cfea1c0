"""Test error beside Operon's, at the same rows, size limit and seconds, on one core each."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks.regression import suites
from benchmarks.regression.rivals import MAX_SIZE, METHODS, in_processes
from benchmarks.regression.suites import Split

RUNS = [("ours", 0.1), ("ours", 0.5), ("ours", 4), ("operon", 1), ("operon", 4), ("operon", 20)]
PAPER_RUNS = [("ours", 0.5), ("ours", 2), ("operon", 2)]
RATIOS = [
    ("ota", 0.5, 20),
    ("tables", 0.5, 20),
    ("ota", 4, 4),
    ("tables", 4, 4),
    ("paper", 2, 2),
]
SIZES = list(range(10, MAX_SIZE + 1, 5))
KEYS = ["suite", "method", "seconds"]


def plan(args: argparse.Namespace) -> Iterator[tuple[Split, str, float, int]]:
    for seed in range(args.seeds):
        for split in (*suites.generated(args.ota), *suites.tables(args.data / "tables", seed)):
            yield from ((split, *run, seed) for run in RUNS)
        for split in suites.paper_folds(args.data / "paper_ota.csv", seed):
            yield from ((split, *run, seed) for run in PAPER_RUNS)


def measure(split: Split, method: str, seconds: float, seed: int) -> dict[Any, Any]:
    """The chosen model's test error, and that of the largest model within each size."""
    result = METHODS[method](split.X, split.y, seconds, seed, ())
    front = sorted(result.front, key=lambda equation: equation.size)
    errors = {"error": split.error(result.chosen.predict(split.X_test))}
    for size in SIZES:
        within = [equation for equation in front if equation.size <= size] or front[:1]
        errors[str(size)] = split.error(within[-1].predict(split.X_test))
    run = {"method": method, "seconds": seconds, "seed": seed, "took": result.seconds}
    return {"suite": split.suite, "name": split.name, **run, **errors}


def by_problem(runs: pd.DataFrame) -> pd.DataFrame:
    """Errors in percent: the RMS over folds, then the median over seeds."""
    squares = runs.set_index([*KEYS, "name", "seed"]).drop(columns="took") ** 2
    pooled = squares.groupby([*KEYS, "name", "seed"]).mean() ** 0.5
    return 100 * pooled.groupby([*KEYS, "name"]).median()


def plot(summary: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(10, 5.6), layout="constrained")
    panels = figure.subplots(2, 3)
    for (over_time, over_size), suite in zip(panels.T, ("ota", "tables", "paper"), strict=True):
        seconds = 2 if suite == "paper" else 4
        for method, label in (("ours", "caffeine-spice"), ("operon", "Operon")):
            errors = summary.loc[suite, method]
            over_time.loglog(errors.index, errors["error"], "o-", label=label)
            over_size.semilogy(SIZES, errors.loc[seconds, [*map(str, SIZES)]], "o-")
        over_time.set(title=suite, xlabel="seconds", ylabel="test error, %")
        over_size.set(xlabel=f"nodes, after {seconds} s", ylabel="test error, %")
        over_time.xaxis.set_major_formatter("{x:g}")
        over_time.xaxis.set_minor_formatter("")
    for panel in panels.flat:
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
        panel.yaxis.set_major_formatter("{x:g}")
        panel.yaxis.set_minor_formatter("")
        panel.grid(which="both", alpha=0.2)
    panels[0, 2].legend()
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with tables/ and paper_ota.csv")
    parser.add_argument("ota", type=Path, help="a generated OTA folder with 1,000 test rows")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("results/benchmarks"))
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    runs = pd.DataFrame(in_processes(measure, plan(args)))
    runs.to_csv(args.out / "accuracy.csv", index=False)
    problems = by_problem(runs)
    summary = np.log(problems).groupby(KEYS).mean().apply(np.exp)
    print(problems["error"].unstack(["method", "seconds"]).round(2).to_string(), end="\n\n")
    print(summary[["error"]].join(runs.groupby(KEYS)["took"].mean()).round(3), end="\n\n")
    for suite, ours, theirs in RATIOS:
        ratio = summary["error"][suite, "ours", ours] / summary["error"][suite, "operon", theirs]
        print(f"{suite}: ours in {ours} s / Operon in {theirs} s = {ratio:.2f}")
    plot(summary, args.out / "accuracy.png")


if __name__ == "__main__":
    main()

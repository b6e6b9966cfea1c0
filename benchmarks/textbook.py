"""Textbook equations and chains, from 243 simulations of each circuit, on 400 unseen rows."""

import argparse
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.circuits import BLACK_BOXES, generated
from caffeine.chain import Chain
from pipeline import api
from pipeline.modelling.assessment import Judge
from pipeline.modelling.comparison import CHAINED_PROCESS, EQUATIONS
from pipeline.modelling.loading import load_task
from pipeline.modelling.misses import miss_text
from pipeline.textbook.finding import find_textbook

MISSES = ["median_miss", "p90_miss"]


def print_equations(folder: Path, outputs: list[str] | None) -> None:
    task = load_task(folder)
    for output in task.targets:
        if output.formula or (outputs and output.name not in outputs):
            continue
        found, judge = find_textbook(task, output), Judge(task, output)
        text = found.meaning
        if found.model and (misses := judge.equation(found.model).inside):
            miss = miss_text(misses.median, judge.scale, output.unit)
            text = f"{found.model.size} nodes, {miss}: {found.model}"
        print(f"{folder.name} {output.name}, {found.seconds:.1f} s: {text}", flush=True)


def ratios(folder: Path, jobs: int) -> Iterator[dict[str, Any]]:
    """Each output's misses over the least that any black box reaches."""
    with tempfile.TemporaryDirectory() as out:
        equations = api.model(folder, out, jobs=jobs)
    formulas = {output.name for output in load_task(folder).targets if output.formula}
    for name, scores in equations.comparison().groupby("target", sort=False):
        if name in formulas:
            continue
        misses = scores.set_index("method")[MISSES].astype(float)
        over = (
            misses.reindex([EQUATIONS["best"], CHAINED_PROCESS]) / misses.reindex(BLACK_BOXES).min()
        )
        (median, p90), (process, _) = over.to_numpy()
        row = {"circuit": folder.name.rpartition("-")[0], "output": name, "miss": misses.iloc[0, 0]}
        row |= {"chain": isinstance(equations[name], Chain), "nodes": equations[name].size}
        print(f"{folder.name} {name}: {median:.2f}, {p90:.2f}", flush=True)
        yield row | {"median": median, "p90": p90, "chained process": process}


def report(runs: pd.DataFrame) -> None:
    medians = runs.groupby(["circuit", "output"], sort=False).median()
    print(medians.to_string(float_format="{:.3g}".format), end="\n\n")
    logs = np.log(medians[["median", "p90", "chained process"]])
    print(np.exp(logs.groupby("circuit", sort=False).mean()).round(2), end="\n\n")
    print("Over the best black box:", np.exp(logs.mean()).round(2).to_dict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["equations", "chains"])
    parser.add_argument("circuits", type=Path, help="a folder of folders with a study.toml each")
    parser.add_argument("--data", type=Path, default=Path("results/benchmarks/circuits"))
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these circuits alone")
    parser.add_argument("--outputs", nargs="+", metavar="NAME", help="for `equations`")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    found = sorted(args.circuits.glob("*/study.toml"))
    studies = {"miller": "miller"} | {path.parent.name: str(path) for path in found}
    folders = (
        generated(studies.get(name, name), name, seed, args.data)
        for seed in args.seeds
        for name in args.only or studies
    )
    if args.what == "chains":
        report(pd.DataFrame(row for folder in folders for row in ratios(folder, args.jobs)))
    else:
        for folder in folders:
            print_equations(folder, args.outputs)


if __name__ == "__main__":
    main()

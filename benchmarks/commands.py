"""Time the modelling commands, the report and the baselines.

Run it once beforehand, or any `model`, so that the search is compiled.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

from pipeline.baselines.methods import METHODS
from pipeline.baselines.tuning import fit_baseline
from pipeline.exports import FORMATS
from pipeline.modelling.loading import load_task
from pipeline.modelling.prediction import write_csv
from pipeline.report.page import report_html
from pipeline.store.files import COMPARISON_FILE, REPORT_FILE
from pipeline.store.models import read_models


def show(label: str, start: float) -> None:
    print(f"| {label} | {time.perf_counter() - start:.2f} |", flush=True)


def time_command(label: str, *words: object) -> None:
    command, start = [sys.executable, "-m", "pipeline", *map(str, words)], time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    show(label, start)


def save(path: Path, columns: dict[str, np.ndarray]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        write_csv(columns, file)
    return path


def time_small_fits(scratch: Path) -> None:
    random = np.random.default_rng(0)
    r, c = random.uniform([1e3, 1e-9], [1e4, 1e-8], (60, 2)).T
    for kind, noise in (("exact", 0), ("1 % noise", 0.01)):
        fc = random.normal(1, noise, 60) / (2 * np.pi * r * c)
        table = save(scratch / "small.csv", {"r": r, "c": c, "fc": fc})
        words = "model", table, "--target=fc", "--out", scratch / "small"
        time_command(f"`model`, 60 rows x 2 inputs, {kind}", *words)
        time_command("the same with `--no-baselines`", *words, "--no-baselines")


def time_run(study: str, scratch: Path) -> None:
    command = [sys.executable, "-m", "pipeline", "run", study, "--out", str(scratch)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        assert run.stdout
        next(line for line in run.stdout if b" = " in line)
        show(f"`run {study}`, to its first equation", start)
        run.stdout.read()
    if run.returncode:
        raise subprocess.CalledProcessError(run.returncode, command)
    show("to its end: simulations, refining, equations, baselines and report", start)


def time_study(study: str, scratch: Path) -> None:
    time_run(study, scratch)
    task, saved, start = load_task(scratch), read_models(scratch), time.perf_counter()
    report_html(task, dict.fromkeys(saved.select(), task), saved, [], "")
    show(f"its report ({(scratch / REPORT_FILE).stat().st_size / 1e6:.2f} MB)", start)
    for format in FORMATS:
        time_command(f"`export --format {format}`", "export", scratch, "--format", format)
    random = np.random.default_rng(0)
    for rows in (100, 1_000_000):
        columns = {item.name: random.uniform(item.low, item.high, rows) for item in saved.inputs}
        table = save(scratch / "rows.csv", columns)
        time_command(f"`predict`, {rows:,} rows", "predict", scratch, table)


def time_large_baselines() -> None:
    for rows, inputs in ((100_000, 13), (1000, 1000)):
        X = np.random.default_rng(0).uniform(1, 3, (rows, inputs))
        y = X[:, 0] * X[:, 1] / (X[:, 2] + X[:, 3]) + np.log(X[:, 4:8].sum(axis=1))
        start = time.perf_counter()
        for method in METHODS:
            fit_baseline(method, X, y)
        show(f"all baselines, one output, {rows:,} rows x {inputs:,} inputs", start)


def show_comparison(folder: Path) -> None:
    scores = pd.read_csv(folder / COMPARISON_FILE)
    print("\n| Method | Test error, % | Processor seconds an output |\n|---|---|---|")
    for method, rows in scores.groupby("method", sort=False):
        error = 100 * geometric_mean(rows.test_error)
        print(f"| {method} | {error:.2f} | {rows.fit_seconds.mean():.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", default="ota")
    study = parser.parse_args().study
    print("| What | Seconds |\n|---|---|")
    time_command("`model --help`", "model", "--help")
    with tempfile.TemporaryDirectory() as scratch:
        time_small_fits(Path(scratch))
        time_study(study, Path(scratch, "study"))
        time_large_baselines()
        show_comparison(Path(scratch, "study"))


if __name__ == "__main__":
    main()

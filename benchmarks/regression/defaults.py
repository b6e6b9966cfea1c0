"""Default settings: against the black boxes on the OTA, and against the paper's Table 1."""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.regression import suites
from benchmarks.regression.rivals import in_processes
from benchmarks.regression.suites import OTA_INPUTS, Split
from caffeine import CaffeineRegressor
from pipeline.baselines.tuning import fit_baseline

BLACK_BOXES = ("Gaussian process", "neural network", "MARS", "SVM")
# Nodes and training error, in percent, of the published equations on the papers' rows.
TABLE_1 = {
    "lfgain": (36, 9.0),
    "logfu": (16, 9.7),
    "pm": (14, 10.0),
    "offsetn": (1, 9.8),
    "srp": (19, 9.0),
    "srn": (20, 10.1),
}


def against_black_boxes(split: Split, seed: int) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    model = CaffeineRegressor(random_state=seed).fit(split.X, split.y).model_
    rivals = {name: fit_baseline(name, split.X, split.y, seed) for name in BLACK_BOXES}
    errors = {name: split.error(rival.predict(split.X_test)) for name, rival in rivals.items()}
    ours = split.error(model.predict(split.X_test))
    return {"output": split.name, "our estimate": model.estimated_error, "ours": ours, **errors}


def against_table_1(table: pd.DataFrame, name: str) -> dict[str, Any]:
    size, error = TABLE_1[name]
    front = CaffeineRegressor(loss="squared").fit(table.iloc[:, :OTA_INPUTS], table[name]).front_
    ours = [model for model in front if model.size <= size][-1]
    published = {"output": name, "published nodes": size, "published error": error}
    return {**published, "nodes": ours.size, "error": round(100 * ours.train_error, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with paper_ota.csv")
    parser.add_argument("ota", type=Path, help="a generated OTA folder with 1,000 test rows")
    args = parser.parse_args()
    jobs = [(split, seed) for split in suites.generated(args.ota) for seed in range(3)]
    runs = pd.DataFrame(in_processes(against_black_boxes, jobs))
    errors = 100 * runs.groupby("output", sort=False).median()
    errors.loc["geometric mean"] = np.exp(np.log(errors).mean())
    print(errors.round(2).to_string(), end="\n\n")
    table = pd.read_csv(args.data / "paper_ota.csv")
    print(pd.DataFrame(in_processes(against_table_1, [(table, name) for name in TABLE_1])))


if __name__ == "__main__":
    main()

"""Refined rows against as many drawn ones, inside the box and at its corners.

Also how often the stated 90th percentile holds on fresh rows.
"""

import argparse
import tempfile
import warnings
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

from pipeline import api
from pipeline.modelling.prediction import evaluate

FRESH_ROWS = 400
FRESH_SEED = 1000


def figures(equations: api.Equations, fresh: Path) -> list[float]:
    """Means over the outputs that are not exact. Every row that simulated counts."""
    inside, corners = (pd.read_csv(fresh / name) for name in ("train.csv", "edge.csv"))
    found = []
    for name, model in equations.items():
        target, span = equations.saved.target(name), inside[name].max() - inside[name].min()
        near, far = (rows.dropna(subset=name) for rows in (inside, corners))
        errors = [np.sqrt(np.mean((evaluate(model, r) - r[name]) ** 2)) / span for r in (near, far)]
        misses = target.scale.misses(near[name], evaluate(model, near))
        answered = api.predict(equations, near, target=name)[name].notna()
        stated = target.equation().inside
        if stated and errors[0] > 1e-6:
            held = np.mean(misses[answered] <= stated.p90)
            found.append([*errors, *np.quantile(misses, [0.5, 0.9]), held])
    *means, held = np.transpose(found)
    return [100 * geometric_mean(values) for values in means] + [100 * held.min(), 100 * held.max()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", default="ota")
    parser.add_argument("--chosen", type=int, nargs="+", default=[0, 120], help="of 243 rows")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print(
        "| Drawn | Chosen | Seed | RMS inside, % | At corners, % | Median | 90th | Held, % | to |"
    )
    with tempfile.TemporaryDirectory() as scratch:
        sizes: dict = {"train": FRESH_ROWS, "test": 0, "edge": FRESH_ROWS, "seed": FRESH_SEED}
        fresh = api.generate(args.study, Path(scratch, "fresh"), jobs=args.jobs, **sizes)
        for seed in args.seeds:
            for chosen in args.chosen:
                folder, jobs = Path(scratch, f"{seed}-{chosen}"), args.jobs or -1
                api.generate(args.study, folder, train=243 - chosen, seed=seed, jobs=args.jobs)
                if chosen:
                    found = api.refine(folder, chosen, seed=seed, jobs=args.jobs, baselines=False)
                else:
                    found = api.model(folder, seed=seed, jobs=jobs, baselines=False)
                cells = [243 - chosen, chosen, seed, *(f"{x:.3g}" for x in figures(found, fresh))]
                print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()

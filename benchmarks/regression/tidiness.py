"""What tidying does to equations' form, misses and time.

Every output of the generated folders is fitted twice with one seed: with tidying, and without.
"""

import argparse
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from caffeine.expression import terms_in
from caffeine.fitting import finish
from caffeine.tidying.clutter import TINY, odd_powers
from pipeline.modelling.fitting import search
from pipeline.modelling.loading import load_task
from pipeline.modelling.prediction import evaluate
from pipeline.modelling.task import Task
from pipeline.store.dataset import Output
from pipeline.store.origin import Selection

COUNTS = ("odd exponents in short", "tiny powers in short", "seconds")
RATIOS = ("nodes of short", "median miss of short", "median miss of best")


def figures(task: Task, output: Output, effort: float) -> list[float]:
    (train, test), start = task.rows(output.name), time.process_time()
    found = search(task, output, train, None, {"effort": effort, "n_jobs": 1})
    seconds = time.process_time() - start
    short, best = found.front[found.short], found.front[found.best]
    odd = [
        size
        for t in terms_in(short.expression)
        for size in {abs(f.exponent) for f in odd_powers(t)}
    ]
    misses = [np.median(found.scale.misses(test.y, evaluate(m, test.X))) for m in (short, best)]
    print(f"{task.name} {output.name} = {short}", flush=True)
    return [len(odd), sum(size < TINY for size in odd), seconds, short.size, *misses]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--effort", type=float, default=1.0)
    args = parser.parse_args()
    pairs: list[list[list[float]]] = []
    for task in (load_task(folder, Selection()) for folder in args.folders):
        for output in (output for output in task.targets if not output.formula):
            if not pairs:
                figures(task, output, 0.01)  # loads the kernels
            with patch.object(finish, "tidied", lambda front, *_: front):
                plain = figures(task, output, args.effort)
            pairs.append([plain, figures(task, output, args.effort)])
    for name, (before, after) in zip(COUNTS + RATIOS, np.transpose(pairs, (2, 1, 0)), strict=True):
        totals = f"{before.sum():.3g} without, {after.sum():.3g} with"
        print(
            f"{name}:",
            totals if name in COUNTS else f"x {np.exp(np.log(after / before).mean()):.3f}",
        )


if __name__ == "__main__":
    main()

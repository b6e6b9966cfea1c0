"""Recovery of known formulas from 200 clean rows with four idle inputs, beside Operon."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sympy

from benchmarks.regression.formulas import IDLE_INPUTS, TEXTBOOK, Formula, feynman
from benchmarks.regression.rivals import METHODS, in_processes, ours
from caffeine import relative_error

# Operon computes in single precision, so the two are compared on being close.
CLOSE, EXACT = 1e-5, 1e-10
# Another way to write the same formula may be this much longer; a spare term would be more.
SPARE_NODES = 2


def measure(
    formula: Formula, method: str, seconds: float, seed: int, extra: tuple[str, ...]
) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    (X, y), (X_test, y_test) = formula.sample(200, rng), formula.sample(1000, rng)
    search = partial(ours, loss="auto") if method == "ours" else METHODS[method]
    result = search(X, y, seconds, seed, extra)
    predicted = result.chosen.predict(X_test)
    error = relative_error(y_test, predicted, float(np.ptp(y)))
    X_test[:, -IDLE_INPUTS:] = X_test[::-1, -IDLE_INPUTS:]
    ignores_idle = np.array_equal(predicted, result.chosen.predict(X_test))
    true_size = sum(1 for _ in sympy.preorder_traversal(formula.expression().evalf()))
    return {
        "formula": formula.name,
        "method": method,
        "close": error < CLOSE,
        "exact": error < EXACT,
        "tidy": error < EXACT and ignores_idle and result.chosen.size <= true_size + SPARE_NODES,
        "seconds": result.seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feynman", type=Path, help="an AI Feynman table, in place of circuits")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    args = parser.parse_args()
    formulas = feynman(args.feynman) if args.feynman else TEXTBOOK
    seconds, extra = (10, ("exp", "sin", "cos", "tanh")) if args.feynman else (3, ("exp",))
    jobs = [
        (formula, method, seconds, seed, extra)
        for seed in range(args.seeds)
        for formula in formulas
        for method in args.methods
    ]
    runs = pd.DataFrame(in_processes(measure, jobs))
    summary = {
        "formula": "size",
        "close": "sum",
        "exact": "sum",
        "tidy": "sum",
        "seconds": "median",
    }
    print(runs.groupby("method").agg(summary).round(2))
    print("\nOur misses:", runs.query("method == 'ours' and not tidy").to_string(), sep="\n")


if __name__ == "__main__":
    main()

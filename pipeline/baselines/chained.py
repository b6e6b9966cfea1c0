"""Gaussian processes in two levels: from the inputs to device quantities, and on to the output."""

import numpy as np

from caffeine.products.network import typical_slopes
from caffeine.products.table import Table
from pipeline.baselines.gaussian_process import GaussianProcess
from pipeline.modelling.task import Task
from pipeline.textbook.evidence import logarithms
from pipeline.textbook.finding import Finding, device_rows

MOST_ROWS = 1000
MOST_QUANTITIES = 10


def chained_process(task: Task, finding: Finding) -> np.ndarray | None:
    """Its predictions for the test rows, through the quantities that matter most to the chain."""
    if not finding.choice or finding.choice.evidence.goal.link == "sum":
        return None
    evidence = finding.choice.evidence
    columns, y = device_rows(task, finding.output, MOST_ROWS)
    slopes = typical_slopes(finding.choice.accurate.form, evidence.simulated.logs)
    sways = {c: abs(slope) * evidence.simulated.logs[c].std() for c, slope in slopes.items()}
    ranked = sorted((c for c in sways if sways[c] > 1e-9), key=lambda c: -sways[c])
    names = [evidence.roles[column].name for column in ranked[:MOST_QUANTITIES]]
    if not names:
        return None
    X = np.array([columns[name] for name in task.names])
    test = task.rows_in(finding.output.name, task.test).X.T
    table = Table.of(X, [(item.low, item.high) for item in task.inputs], X[:0])
    seen, unseen = table.logs(X, X[:0]), table.logs(test, test[:0])
    quantities = np.array([logarithms(columns[name]) for name in names])
    given = dict(zip(task.names, test, strict=True))
    predicted = np.array(
        [
            logarithms(given[name]) if name in given else _predict(seen, values, unseen)
            for name, values in zip(names, quantities, strict=True)
        ]
    )
    target = evidence.goal.target(y)
    known = np.isfinite(target)
    return evidence.goal.output(_predict(quantities[:, known], target[known], predicted))


def _predict(seen: np.ndarray, y: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """The tables have a row for each column."""
    centre, spread = seen.mean(axis=1), seen.std(axis=1) + 1e-12
    size = y.std() or 1.0
    process = GaussianProcess().fit((seen.T - centre) / spread, (y - y.mean()) / size)
    return y.mean() + size * process.predict((unseen.T - centre) / spread)

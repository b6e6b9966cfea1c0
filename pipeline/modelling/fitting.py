"""One search for each target of a problem, each front scored on the test rows afterwards."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np

import caffeine
from caffeine.model import Model
from pipeline.errors import UserError
from pipeline.modelling.prediction import evaluate
from pipeline.modelling.problem import Problem, Rows
from pipeline.modelling.stopwatch import processor_seconds
from pipeline.store.dataset import Output
from pipeline.store.models import Equation, SavedModels, Target
from pipeline.text.formula import plain_formula
from pipeline.text.names import find_name


class Search(NamedTuple):
    target: Target
    seconds: float  # of processor time
    interrupted: bool


def search_targets(problem: Problem, options: dict[str, Any], jobs: int) -> Iterator[Search]:
    """`options` are `CaffeineRegressor`'s; `start` may be a dict with an equation a target."""
    starts = _starts(options.get("start"), [output.name for output in problem.targets])
    for output in problem.targets:
        start = starts.get(output.name)
        start = start and plain_formula(start, [item.name for item in problem.inputs])
        settings = options | {"start": start, "n_jobs": jobs}
        yield _search(problem, output, settings)


def _starts(start: str | dict[str, str] | None, targets: list[str]) -> dict[str, str]:
    if isinstance(start, str):
        if len(targets) > 1:
            raise UserError("with several targets, write a hand equation as TARGET=EQUATION")
        return {targets[0]: start}
    starts = {}
    for name, equation in (start or {}).items():
        if (target := find_name(name, targets, without_units=True)) is None:
            raise UserError(f"there is a hand equation for {name!r}, which is not a target")
        starts[target] = equation
    return starts


def _search(problem: Problem, output: Output, settings: dict[str, Any]) -> Search:
    import pandas as pd

    train, test = problem.rows(output.name)
    bounds = {item.name: (item.low, item.high) for item in problem.inputs}
    regressor = caffeine.CaffeineRegressor(bounds=bounds, **settings)
    X = pd.DataFrame(train.X, columns=list(bounds))
    try:
        seconds = processor_seconds(lambda: regressor.fit(X, train.y))
    except ValueError as error:
        raise UserError(f"{output.name}: {error}") from error
    front = list(regressor.front_)
    span = float(np.ptp(train.y) or abs(train.y[0]) or 1)
    target = Target(
        name=output.name,
        unit=output.unit,
        span=span,
        train_rows=len(train.y),
        test_rows=len(test.y),
        short=front.index(regressor.short_) + 1,
        best=front.index(regressor.model_) + 1,
        front=[_scored(model, test, span) for model in front],
    )
    return Search(target, seconds, regressor.interrupted_)


def _scored(model: Model, test: Rows, span: float) -> Equation:
    typical, worst = errors(test.y, evaluate(model, test.X), span)
    return Equation(model=model, text=str(model), test_error=typical, worst_error=worst)


def errors(y: np.ndarray, predicted: np.ndarray, span: float) -> tuple[float | None, float | None]:
    """The typical and the worst miss as fractions of `span`; None without rows."""
    if not len(y):
        return None, None
    misses = np.where(np.isfinite(predicted), np.abs(predicted - y) / span, 1.0)
    return float(caffeine.relative_error(y, predicted, span)), float(misses.max())


def gather(problem: Problem, searches: list[Search], options: dict[str, Any]) -> SavedModels:
    """The searches made so far, with what is needed to repeat them."""
    return SavedModels(
        name=problem.name,
        data=problem.path,
        digest=problem.digest,
        options={name: _plain(value) for name, value in options.items()},
        versions=_versions(),
        complete=len(searches) == len(problem.targets) and not searches[-1].interrupted,
        inputs=problem.inputs,
        targets=[search.target for search in searches],
    )


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return {name: item for name, item in vars(value).items() if not callable(item)}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _versions() -> dict[str, str]:
    names = ("caffeine-spice", "numpy", "numba", "scikit-learn")
    return {name: found.version for name in names for found in metadata.distributions(name=name)}

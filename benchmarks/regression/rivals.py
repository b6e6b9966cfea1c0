"""Our search and Operon behind one interface: one core, a time limit and a size limit."""

import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sympy
from threadpoolctl import threadpool_limits

from caffeine import CaffeineRegressor, ExtrapolationWarning, Model
from caffeine.guided.rules import DEFAULT_OPERATORS

MAX_SIZE = 60


class Equation(NamedTuple):
    size: int
    predict: Callable[[np.ndarray], np.ndarray]


class Result(NamedTuple):
    chosen: Equation
    front: list[Equation]
    seconds: float


def ours(
    X: np.ndarray,
    y: np.ndarray,
    seconds: float,
    seed: int,
    extra: Sequence[str],
    loss: str = "squared",
) -> Result:
    """`extra` names operators beyond the default ones."""
    warnings.simplefilter("ignore", ExtrapolationWarning)
    regressor = CaffeineRegressor(
        max_size=MAX_SIZE,
        max_time=seconds,
        loss=loss,
        random_state=seed,
        operators=sorted({*DEFAULT_OPERATORS, *extra}),
    )
    started = time.perf_counter()
    regressor.fit(X, y)
    elapsed = time.perf_counter() - started

    def equation(model: Model) -> Equation:
        return Equation(model.size, model.predict)

    return Result(equation(regressor.model_), [*map(equation, regressor.front_)], elapsed)


def operon(X: np.ndarray, y: np.ndarray, seconds: float, seed: int, extra: Sequence[str]) -> Result:
    """At the best settings known for it. Its size leaves out the cost of undoing the scaling."""
    from pyoperon.sklearn import SymbolicRegressor

    one_sign = (X > 0).all(axis=0) | (X < 0).all(axis=0)
    scale = np.exp(np.log(np.abs(np.where(one_sign, X, 1.0))).mean(axis=0))
    scale *= np.where(one_sign, np.sign(X[0]), 1.0)
    symbols = ["add", "mul", "div", "log", "sqrt", "square", "pow", "constant", "variable"]
    regressor = SymbolicRegressor(
        allowed_symbols=",".join([*symbols, *extra]),
        objectives=["r2", "length"],
        population_size=200,
        optimizer_iterations=2,
        mutation_probability=0.8,
        tournament_size=3,
        max_length=50,
        max_depth=12,
        generations=10**7,
        max_evaluations=10**12,
        max_time=int(seconds),
        n_threads=1,
        random_state=seed,
    )
    started = time.perf_counter()
    regressor.fit(X / scale, (y - y.mean()) / y.std())
    elapsed = time.perf_counter() - started

    def predict(tree: Any, rows: np.ndarray) -> np.ndarray:
        return regressor.evaluate_model(tree, rows / scale).astype(float) * y.std() + y.mean()

    def bic(member: dict[str, Any]) -> float:
        fit = len(y) * np.log(max(member["mean_squared_error"], 1e-14))
        return float(fit + member["tree"].CoefficientsCount * np.log(len(y)))

    distinct = {member["model"]: member for member in regressor.pareto_front_}.values()
    front = [
        Equation(_size(member["model"]), partial(predict, member["tree"]))
        for member in sorted(distinct, key=bic)
    ]
    front = [equation for equation in front if equation.size <= MAX_SIZE]
    return Result(front[0], front, elapsed)


def _size(text: str) -> int:
    return sum(1 for _ in sympy.preorder_traversal(sympy.sympify(text)))


def warm_up() -> None:
    """Load the compiled search, so that no timed fit pays for it."""
    X = np.random.default_rng(0).uniform(1, 2, (32, 2))
    CaffeineRegressor(effort=0.01).fit(X, np.sin(X[:, 0]) + X[:, 1])


def in_processes(function: Callable[..., Any], jobs: Iterable[tuple[Any, ...]]) -> list[Any]:
    """Run the jobs with one process on each core."""
    warm_up()
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        return list(pool.map(function, *zip(*jobs, strict=True)))


METHODS = {"ours": ours, "operon": operon}

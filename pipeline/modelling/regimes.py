"""Learning a short condition that parts the rows where a circuit works from the others.

The chance that a row works is a product of logistic functions, one for each clause. Inputs join
a clause, or open a new one, for as long as BIC gains. Clues offer other clauses. The weights
are then rounded to read well.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pipeline.modelling.clues import direction, telling_clues
from pipeline.store.condition import Clause, Condition
from sampling import Variable

MOST_CLAUSES = 3
MOST_IN_A_CLAUSE = 6
MOST_INPUTS = 9  # in all clauses together
FEWEST_BAD = 3
MOST_ROWS = 3000
STRAY = 0.01  # the chance that a row fails, or works, for no reason that a clause could give
RIDGE = 5e-4
TRIED = 3  # inputs fitted for each clause at each step, of those that a gradient ranks first
LOSS_OF_GOOD = 1.5  # blanking a row that works, against giving a number for one that fails
WORTH_HAVING = 0.85  # a condition may cost at most this share of what having none does
PLAIN = 0.3  # one that costs more than this share must also hold for rows that did not shape it
FOLDS = 4
GRADED_PRICE = 0.2  # of an input, in rows; 1 if it was chosen only because it parts the rows


class _Fit(NamedTuple):
    members: tuple[tuple[int, ...], ...]  # the inputs of each clause
    weights: np.ndarray  # clauses x (1 + inputs); the offset comes first
    loss: float  # minus the log likelihood


def learn_condition(
    inputs: Sequence[Variable], X: np.ndarray, good: np.ndarray, clues: np.ndarray
) -> Condition | None:
    """The condition, or None if the bad rows are few or lie anywhere.

    `clues` has a column for anything else that was measured in the rows.
    """
    rows = np.random.default_rng(0).permutation(len(X))[:MOST_ROWS]
    rows = rows[np.argsort(good[rows], kind="stable")]  # so that the folds share the bad rows
    X, good, clues = X[rows], good[rows], clues[rows]
    if not (clauses := _learn(inputs, X, good, clues)):
        return None

    def cost(clauses: list[Clause], rows: np.ndarray) -> float:
        return _cost(clauses, _by_name(inputs, X[rows]), good[rows])

    fold, bad = np.arange(len(X)) % FOLDS, (~good).sum()
    is_plain = cost(clauses, fold >= 0) + _size(clauses) - 1 <= PLAIN * bad
    held_out = (
        cost(_learn(inputs, X[fold != k], good[fold != k], clues[fold != k]), fold == k)
        for k in range(FOLDS)
    )
    return Condition(clauses=clauses) if is_plain or sum(held_out) < bad else None


def _learn(
    inputs: Sequence[Variable], X: np.ndarray, good: np.ndarray, clues: np.ndarray
) -> list[Clause]:
    """From the clues or from the rows' fates alone, on logarithms or not: whichever does best."""
    varied = np.flatnonzero(np.ptp(X, axis=0) > 0)
    inputs, X = [inputs[index] for index in varied.tolist()], X[:, varied]
    if (~good).sum() < FEWEST_BAD or not good.any() or not inputs:
        return []
    positive, columns = np.array([item.low > 0 for item in inputs]), _by_name(inputs, X)
    telling = telling_clues(clues, good, MOST_CLAUSES)
    found = [(WORTH_HAVING * (~good).sum(), list[Clause]())]
    for logged in [positive, np.zeros_like(positive)][: 1 + positive.any()]:
        Z = np.where(logged, np.log(np.where(logged, X, 1)), X)
        standard = (Z - Z.mean(axis=0)) / Z.std(axis=0)
        graded = [direction(clue, standard, MOST_IN_A_CLAUSE) for clue in telling]
        for weights, price in ((graded, GRADED_PRICE), (_grow(standard, good).weights, 1.0)):
            rough = [_clause(row, Z, list(columns), logged) for row in weights if row[1:].any()]
            clauses = _tidy(rough, columns, good)
            merit = _cost(clauses, columns, good) + price * (_size(clauses) + len(clauses) / 2)
            found.append((merit, clauses))
    return min(found, key=lambda pair: pair[0])[1]


def _by_name(inputs: Sequence[Variable], X: np.ndarray) -> dict[str, np.ndarray]:
    return {item.name: column for item, column in zip(inputs, X.T, strict=True)}


def _size(clauses: list[Clause]) -> int:
    return sum(len(clause.inputs) for clause in clauses)


def with_record(
    condition: Condition, columns: dict[str, np.ndarray], good: np.ndarray
) -> Condition:
    """The condition, with how well it parts these rows."""
    out = ~condition.holds(columns)
    counts = {"bad": ~good, "caught": ~good & out, "good": good, "lost": good & out}
    return condition.model_copy(update={key: int(rows.sum()) for key, rows in counts.items()})


def _grow(Z: np.ndarray, good: np.ndarray) -> _Fit:
    design, share = np.column_stack([np.ones(len(Z)), Z]), good.mean()
    loss = -len(Z) * (share * math.log(share) + (1 - share) * math.log(1 - share))
    fit = _Fit((), np.zeros((0, design.shape[1])), loss)
    price = (math.log(len(Z)) + math.log(Z.shape[1])) / 2  # of an input: its weight, and its choice

    def merit(fit: _Fit) -> float:
        return fit.loss + price * (sum(map(len, fit.members)) + len(fit.members) / 2)

    while sum(map(len, fit.members)) < MOST_INPUTS:
        trials = (_tuned(*start, design, good) for start in _extensions(fit, design, good))
        best = min(trials, key=merit, default=fit)
        if merit(best) >= merit(fit):
            break
        fit = best
    return fit


def _extensions(
    fit: _Fit, design: np.ndarray, good: np.ndarray
) -> Iterator[tuple[tuple[tuple[int, ...], ...], np.ndarray]]:
    """Starting points with one more input, in an old clause or in a new one that nearly holds."""
    opened = np.vstack([fit.weights, 3 * np.eye(1, design.shape[1])])
    for place in range(min(len(fit.members) + 1, MOST_CLAUSES)):
        old = place < len(fit.members)
        weights, members = (fit.weights, fit.members) if old else (opened, (*fit.members, ()))
        if len(members[place]) < MOST_IN_A_CLAUSE:
            pull = np.abs(_likelihood(weights, design, good)[1][place])
            ranked = [int(i) for i in np.argsort(-pull) if i and i not in members[place]]
            for index in ranked[:TRIED]:
                yield (*members[:place], (*members[place], index), *members[place + 1 :]), weights


def _tuned(
    members: tuple[tuple[int, ...], ...], start: np.ndarray, design: np.ndarray, good: np.ndarray
) -> _Fit:
    free, weights = np.zeros(start.shape, bool), start.copy()
    for row, inputs in zip(free, members, strict=True):
        row[[0, *inputs]] = True

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights[free] = values
        loss, slope = _likelihood(weights, design, good)
        return loss + RIDGE * values @ values, slope[free] + 2 * RIDGE * values

    options = {"maxiter": 60, "ftol": 1e-5}
    best = minimize(objective, start[free], jac=True, method="L-BFGS-B", options=options)
    return _Fit(members, weights, objective(best.x)[0])


def _likelihood(
    weights: np.ndarray, design: np.ndarray, good: np.ndarray
) -> tuple[float, np.ndarray]:
    """Minus its logarithm, and the gradient of that."""
    each = expit(design @ weights.T)
    works = (1 - 2 * STRAY) * each.prod(axis=1)
    chance = np.where(good, STRAY + works, 1 - STRAY - works)
    pull = np.where(good, -works, works) / chance
    return -np.log(chance).sum(), ((1 - each) * pull[:, None]).T @ design


def _clause(weights: np.ndarray, Z: np.ndarray, names: list[str], logged: np.ndarray) -> Clause:
    """In the user's units, scaled so that the leading power, or else slope, is 1."""
    slopes = weights[1:] / Z.std(axis=0)
    used = np.flatnonzero(slopes)
    lead = max(used, key=lambda i: (logged[i], abs(slopes[i] if logged[i] else weights[1 + i])))
    limit = (slopes @ Z.mean(axis=0) - weights[0]) / slopes[lead]
    return Clause(
        powers={names[i]: slopes[i] / slopes[lead] for i in used if logged[i]},
        slopes={names[i]: slopes[i] / slopes[lead] for i in used if not logged[i]},
        above=bool(slopes[lead] > 0),
        limit=math.exp(np.clip(limit, -700, 700)) if logged[lead] else limit,
    )


def _tidy(clauses: list[Clause], columns: dict[str, np.ndarray], good: np.ndarray) -> list[Clause]:
    """Give each clause its roundest form that does about as well, and drop those that do little."""
    kept = [_best_limit(clause, columns, good) or clause for clause in clauses]
    for clause in list(kept):
        others = [other for other in kept if other is not clause]
        rows = _holds(others, columns, len(good))
        inside = {name: values[rows] for name, values in columns.items()}
        forms = [_best_limit(form, inside, good[rows]) for form in _roundings(clause)]
        options = [others, *([*others, form] for form in forms if form)]
        costs = [_cost(option, columns, good) for option in options]
        kept = next(o for o, c in zip(options, costs, strict=True) if c <= 1.1 * min(costs) + 1)
    return kept


def _roundings(clause: Clause) -> Iterator[Clause]:
    """From the roundest to the finest."""
    for step, digits in ((1, 1), (0.5, 1), (0.25, 2), (0.1, 2), (0.01, 3)):
        powers = {name: round(step * round(p / step), 2) for name, p in clause.powers.items()}
        slopes = {name: float(f"{slope:.{digits}g}") for name, slope in clause.slopes.items()}
        powers = {name: power for name, power in powers.items() if power}
        yield clause.model_copy(update={"powers": powers, "slopes": slopes})


def _best_limit(clause: Clause, columns: dict[str, np.ndarray], good: np.ndarray) -> Clause | None:
    """The clause with its limit in the gap between rows where it costs least."""
    if not (clause.inputs and len(good)):
        return None
    sign = 1 if clause.above else -1
    values, group = np.unique(sign * clause.quantity(columns), return_inverse=True)
    if len(values) < 2 or not np.isfinite(values).all():
        return None
    gap = np.cumsum(np.bincount(group, np.where(good, LOSS_OF_GOOD, -1.0)))[:-1].argmin()
    return clause.model_copy(update={"limit": sign * _roundest(values[gap], values[gap + 1])})


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits that lies strictly between."""
    middle = low / 2 + high / 2
    candidates = [0.0, *(float(f"{middle:.{digits}g}") for digits in range(1, 16))]
    return next((value for value in candidates if low < value < high), float(middle))


def _holds(clauses: list[Clause], columns: dict[str, np.ndarray], rows: int) -> np.ndarray:
    return np.all([np.ones(rows, bool), *(clause.holds(columns) for clause in clauses)], axis=0)


def _cost(clauses: list[Clause], columns: dict[str, np.ndarray], good: np.ndarray) -> float:
    holds = _holds(clauses, columns, len(good))
    return float((holds & ~good).sum() + LOSS_OF_GOOD * (good & ~holds).sum())

"""Fitting only the constants of a user's own formula."""

import re
from collections.abc import Callable, Mapping

import numpy as np
from scipy.optimize import least_squares

from caffeine import Model, Scale, relative_error
from caffeine.expression import Sum, evaluate
from pipeline.errors import UserError
from pipeline.modelling.fitting import all_columns, over_inputs
from pipeline.modelling.formulas import WORD, expression_of
from pipeline.modelling.misses import span_of
from pipeline.modelling.task import Rows, Task
from pipeline.text.formula import plain_formula
from pipeline.text.wording import listing

MOST_CONSTANTS = 20
MOST_ROWS = 2000
STARTS = 6
DIGITS = 6
# Where a constant is looked for before it is tuned: either sign, from femto to tera.
_GUESSES = np.outer([1, -1], 10 ** np.arange(-18, 13.0, 0.5)).ravel()
Residuals = Callable[[np.ndarray], np.ndarray]


class Template:
    """A formula whose constants are the names that are not inputs.

    One that names none has its numbers fitted instead, except for exponents.
    """

    def __init__(self, text: str, names: list[str], columns: list[str]) -> None:
        """`names` are the inputs; `columns` are others, which it would be a mistake to fit."""
        self.names, odd = names, sorted((n for n in names if not n.isidentifier()), key=len)[::-1]
        kept = "|".join([*map(re.escape, odd), r"(?:\*\*|\^)\s*\(?-?[\d./]+", rf"{WORD}\s*\("])
        token = re.compile(rf"{kept}|(?P<word>{WORD})|(?P<number>\d[\d.]*(?:e[+-]?\d+)?)")
        python = plain_formula(text, [*names, *columns])
        words = [found["word"] for found in token.finditer(python) if found["word"]]
        self.named = [word for word in dict.fromkeys(words) if word not in (*names, "pi")]
        if others := [word for word in self.named if word in columns]:
            raise UserError(f"`{text}` uses {listing(others)}, which is not an input")
        self.start = [1.0] * len(self.named)

        def slot(found: re.Match[str]) -> str:
            if found["word"] in self.named:
                return f"constant_{self.named.index(found['word'])}_"
            if found["number"] and not self.named:
                self.start.append(float(found["number"]))
                return f"constant_{len(self.start) - 1}_"
            return found[0]

        self._text = token.sub(slot, python)
        if len(self.start) > MOST_CONSTANTS:
            raise UserError(f"`{text}` has more than the limit of {MOST_CONSTANTS} constants")
        self._slots = [f"constant_{index}_" for index in range(len(self.start))]
        try:
            self._open = expression_of(self._text, [*names, *self._slots])
        except UserError as error:
            raise UserError(f"`{text}`: {error.__cause__}") from error

    def value(self, X: np.ndarray, constants: np.ndarray) -> np.ndarray:
        columns: Mapping = dict(enumerate([*X.T, *constants]))
        with np.errstate(all="ignore"):
            return np.broadcast_to(evaluate(self._open, columns), len(X))

    def filled(self, constants: np.ndarray) -> Sum:
        values = dict(zip(self._slots, constants.tolist(), strict=True))
        text = re.sub(r"constant_\d+_", lambda found: f"({values[found[0]]!r})", self._text)
        return expression_of(text, self.names)


def fit_constants(template: Template, rows: Rows, scale: Scale) -> np.ndarray:
    """By least squares of the misses in the output's own terms, from several starts."""
    rng = np.random.default_rng(0)
    X, y, weights, _ = rows.take(rng.permutation(len(rows.y))[:MOST_ROWS])
    size = scale.yardstick(y) if scale.relative else np.ptp(y) or 1.0

    def residuals(constants: np.ndarray) -> np.ndarray:
        """asinh is linear for fair predictions, and keeps a slope for those decades away."""
        with np.errstate(all="ignore"):
            predicted = template.value(X, constants)
            far = np.abs(np.log(np.abs(predicted / y))) if scale.relative else 0
            miss = np.arcsinh((predicted - y) / size) * np.maximum(far, 1)
        return np.sqrt(weights) * np.where(np.isfinite(miss), miss, 1e3)

    found = [np.array(template.start)]
    if template.start:
        starts = [_scan(residuals, found[0], rng) for _ in range(STARTS * bool(template.named))]
        found = [_tune(residuals, start) for start in (*found, *starts)]
    best = min(found, key=lambda constants: np.square(residuals(constants)).sum())
    return np.array([float(f"{value:.{DIGITS}g}") for value in best])


def _scan(residuals: Residuals, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each constant's best order of magnitude in turn, from some at 1 and the rest near 0."""
    constants = np.where(rng.random(len(start)) < 0.5, start, _GUESSES[0])
    for index in np.tile(rng.permutation(len(start)), 2):
        trials = np.where(np.arange(len(start)) == index, _GUESSES[:, None], constants)
        constants = min(trials, key=lambda trial: np.square(residuals(trial)).sum())
    return constants


def _tune(residuals: Residuals, start: np.ndarray) -> np.ndarray:
    size = np.where(start != 0, start, 1.0)
    best = least_squares(lambda u: residuals(u * size), start / size, x_scale="jac", max_nfev=100)
    return best.x * size


def fit_formula(task: Task, text: str, rows: Rows, scale: Scale) -> tuple[Model, dict[str, float]]:
    """The formula as a model over the task's inputs, and the values of its named constants."""
    template, columns = template_of(task, text), all_columns(task, rows.X)
    X = np.column_stack(list(columns.values()))
    constants = fit_constants(template, rows._replace(X=X), scale)
    predicted = template.value(X, constants)
    if not np.isfinite(predicted).any():
        raise UserError(f"`{text}` has no finite value in any row")
    error = relative_error(rows.y, predicted, span_of(rows.y))
    bounds = [(v.low, v.high) for v in task.inputs] + [(0.0, 0.0)] * len(task.derived)
    model = Model(template.filled(constants), tuple(columns), tuple(bounds), 0.0, error, error)
    return over_inputs(task, model), dict(zip(template.named, constants.tolist(), strict=False))


def template_of(task: Task, text: str) -> Template:
    return Template(text, [*task.names, *task.derived], task.others)

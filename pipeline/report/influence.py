"""Which inputs matter to a model, and how."""

from typing import NamedTuple

import numpy as np

from caffeine.model import Model
from pipeline.modelling.prediction import evaluate
from pipeline.modelling.ranges import centre
from sampling import Variable

_SAMPLES = 4000
_STEP = 1e-4  # of the input's value, for the slope
_CURVE_POINTS = 60


class Influence(NamedTuple):
    input: Variable
    share: float  # of the output's variation
    per_percent: float | None  # the output's change for +1 % of the input, at the centre
    elasticity: float | None  # the same in percent of the output


def influences(model: Model, inputs: list[Variable], rows: np.ndarray) -> list[Influence]:
    """The inputs that the model uses, the most telling first."""
    used = [model.inputs.index(name) for name in model.used_inputs]
    shares = _shares(model, used, rows)
    found = [
        Influence(inputs[index], share, *_slopes(model, inputs, index))
        for index, share in zip(used, shares, strict=True)
    ]
    return sorted(found, key=lambda influence: -influence.share)


def _shares(model: Model, used: list[int], rows: np.ndarray) -> list[float]:
    """Total-effect (Sobol) indices by Jansen's estimator over the rows, scaled to sum to 1."""
    if not used:
        return []
    first, second = np.random.default_rng(0).integers(len(rows), size=(2, _SAMPLES))
    base = {model.inputs[index]: rows[first, index] for index in used}
    values = evaluate(model, base)
    changes = [
        evaluate(model, base | {model.inputs[index]: rows[second, index]}) - values
        for index in used
    ]
    effects = np.mean(np.square(np.divide(changes, np.abs(changes).max() or 1)), axis=1)
    return (effects / (effects.sum() or 1)).tolist()


def _slopes(model: Model, inputs: list[Variable], index: int) -> tuple[float | None, float | None]:
    middle = centre(inputs[index])
    low, value, high = _sweep(model, inputs, index, middle * (1 + _STEP * np.arange(-1, 2)))
    per_percent = float(high - low) / (2 * _STEP) / 100
    if middle == 0 or not np.isfinite(per_percent):
        return None, None
    return per_percent, 100 * per_percent / float(value) if value else None


def curve(model: Model, inputs: list[Variable], item: Variable) -> tuple[np.ndarray, np.ndarray]:
    """The output across one input's range, with the others at the centre."""
    space = np.geomspace if item.is_log else np.linspace
    x = space(item.low, item.high, _CURVE_POINTS)
    return x, _sweep(model, inputs, model.inputs.index(item.name), x)


def _sweep(model: Model, inputs: list[Variable], index: int, values: np.ndarray) -> np.ndarray:
    X = np.tile([centre(item) for item in inputs], (len(values), 1))
    X[:, index] = values
    return evaluate(model, X)

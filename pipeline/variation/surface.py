"""A quantity as a function of the draws: a sum of curves, each along one direction.

Mismatch is small, so one straight line is often the whole of it. `abs(offset)` and a leakage
current are one bent curve; a product or the greater of two quantities takes two.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pipeline.variation.selection import EVIDENCE, NEGLIGIBLE, cost, log_choices, sparse_weights

MAX_RIDGES = 8
MAX_TURNS = 12


class Ridge(NamedTuple):
    """A curve of u = z @ direction: the weights are of u, u², and |u - knot| for each knot."""

    direction: np.ndarray
    knots: np.ndarray
    weights: np.ndarray

    def __call__(self, z: np.ndarray) -> np.ndarray:
        return _basis(z @ self.direction, self.knots) @ self.weights

    def steepness(self, z: np.ndarray) -> np.ndarray:
        u = z @ self.direction
        kinks = np.sign(u[:, None] - self.knots) @ self.weights[2:]
        return self.weights[0] + 2 * self.weights[1] * u + kinks

    @property
    def terms(self) -> int:
        return int(np.count_nonzero(self.direction) + np.count_nonzero(self.weights) - 1)

    @property
    def choices(self) -> float:
        """Of draws and of the curve's form, as `cost` counts them."""
        draws = log_choices(len(self.direction), np.count_nonzero(self.direction))
        return float(draws + np.count_nonzero(self.weights))


class Surface(NamedTuple):
    constant: float
    ridges: tuple[Ridge, ...] = ()

    def __call__(self, z: np.ndarray) -> np.ndarray:
        """The values at `z`, which is (rows, draws)."""
        return sum((ridge(z) for ridge in self.ridges), np.full(len(z), self.constant))

    @property
    def terms(self) -> int:
        return sum(ridge.terms for ridge in self.ridges)

    @property
    def directions(self) -> list[np.ndarray]:
        return [ridge.direction for ridge in self.ridges]

    def cost(self, z: np.ndarray, y: np.ndarray) -> float:
        choices = sum(ridge.choices for ridge in self.ridges)
        return float(cost(np.var(y - self(z)) / np.var(y), len(y), self.terms, choices))


def fit_surface(z: np.ndarray, y: np.ndarray, curved: bool = True) -> Surface:
    """Rows where `y` is not finite are left out."""
    z, y = z[np.isfinite(y)], y[np.isfinite(y)]
    if len(set(y)) < 2:
        return Surface(float(y[0]) if len(y) else np.nan)  # a mean would round
    best = Surface(float(y.mean()))
    if not z.size:
        return best
    if (slope := sparse_weights(z, y)).any():
        line = Ridge(_unit(slope), np.empty(0), np.array([np.linalg.norm(slope), 0]))
        best = min(best, _levelled([line], z, y), key=lambda surface: surface.cost(z, y))
    while curved and len(best.ridges) < MAX_RIDGES and np.var(y - best(z)) > NEGLIGIBLE * y.var():
        richer = min(_richer(best, z, y), key=lambda surface: surface.cost(z, y))
        if richer.cost(z, y) > best.cost(z, y) - EVIDENCE:
            break
        best = richer
    return best


def _richer(surface: Surface, z: np.ndarray, y: np.ndarray) -> Iterator[Surface]:
    """The surface with its curves refitted, with one more, or with one in place of its line."""
    yield _refitted(surface.ridges, z, y)
    residual = y - surface(z)
    for direction in _bends(z, residual):
        ridge = _turned(direction, z, residual)
        yield _refitted([*surface.ridges, ridge], z, y)
        if len(surface.ridges) == 1:
            yield _levelled([_turned(ridge.direction, z, y)], z, y)


def _bends(z: np.ndarray, residual: np.ndarray) -> Iterator[np.ndarray]:
    """Directions in which the residual may curve: of its Hessian, and of its wildest row."""
    tamed = np.clip(residual, -2 * residual.std(), 2 * residual.std())
    tamed -= tamed.mean()
    diagonal = tamed @ z**2
    for count in sorted({min(count, z.shape[1]) for count in (4, 2 + len(z) // 8)}):
        likely = np.argsort(-np.abs(diagonal))[:count]
        values, vectors = np.linalg.eigh((z[:, likely].T * tamed) @ z[:, likely])
        direction = np.zeros(z.shape[1])
        direction[likely] = vectors[:, np.abs(values).argmax()]
        yield direction
    yield _unit(z[np.abs(residual).argmax()] ** 3)


def _refitted(ridges: Sequence[Ridge], z: np.ndarray, y: np.ndarray) -> Surface:
    """Each curve in turn is fitted to what the others leave."""
    ridges = list(ridges)
    for index, ridge in enumerate(ridges):
        others = Surface(0, (*ridges[:index], *ridges[index + 1 :]))
        ridges[index] = _turned(ridge.direction, z, y - others(z))
    return _levelled(ridges, z, y)


def _turned(direction: np.ndarray, z: np.ndarray, y: np.ndarray) -> Ridge:
    """The best curve near `direction`, by Gauss-Newton steps on the direction."""
    best, least = _curve(direction, z, y)
    for _ in range(MAX_TURNS):
        steepness = best.steepness(z)
        aim = y - best(z) + steepness * (z @ best.direction)
        if not (step := sparse_weights(steepness[:, None] * z, aim)).any():
            break
        ridge, price = _curve(_unit(step), z, y)
        gain = least - price
        if gain > 0:
            best, least = ridge, price
        if gain < 1:
            break
    return best


def _curve(direction: np.ndarray, z: np.ndarray, y: np.ndarray) -> tuple[Ridge, float]:
    """The cheapest of a line, a parabola and two broken lines, and its cost."""
    u, y = z @ direction, y - y.mean()
    many = np.quantile(u, np.linspace(0, 1, 3 + 2 * int(len(u) ** 0.5 / 4))[1:-1])
    few = np.array([np.median(u), u[y.argmin()], u[y.argmax()]])
    few = few[(many[:1] <= few) & (few <= many[-1:])] if len(many) else many
    options = []
    for knots, is_bent in ((few[:0], False), (few[:0], True), (few, False), (many, False)):
        basis = _basis(u, knots)
        basis[:, 1] *= is_bent
        basis -= basis.mean(0)
        weights = np.linalg.lstsq(basis, y)[0] * basis.any(0)
        ridge, left = Ridge(direction, knots, weights), y - basis @ weights
        price = cost(left @ left / (y @ y or 1.0), len(y), ridge.terms, ridge.choices)
        options.append((ridge, float(price)))
    return min(options, key=lambda option: option[1])


def _basis(u: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return np.column_stack([u, u**2, np.abs(u[:, None] - knots)])


def _levelled(ridges: Sequence[Ridge], z: np.ndarray, y: np.ndarray) -> Surface:
    return Surface(float(np.mean(y - Surface(0, tuple(ridges))(z))), tuple(ridges))


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or 1.0)

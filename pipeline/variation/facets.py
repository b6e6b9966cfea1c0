"""A quantity that is the greatest or the least of several linear ones.

The worst step of a converter and the weaker side of a latch are such, and each plane is a way to
fail. A sum of curves describes them badly.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.variation.selection import EVIDENCE, NEGLIGIBLE, cost, log_choices, sparse_weights

MAX_PLANES = 40
_ROUNDS = 4
_LEAST_ROWS = 6  # to fit a plane
_PATIENCE = 6  # planes that may be added without paying for themselves


class Facets(NamedTuple):
    sign: int  # 1 for the greatest of the planes, -1 for minus that
    directions: np.ndarray  # (planes, draws)
    levels: np.ndarray

    def __call__(self, z: np.ndarray) -> np.ndarray:
        return self.sign * self.heights(z).max(axis=1)

    def heights(self, z: np.ndarray) -> np.ndarray:
        return z @ self.directions.T + self.levels

    def cost(self, z: np.ndarray, y: np.ndarray) -> float:
        used = np.count_nonzero(self.directions, axis=1)
        unexplained = np.mean((y - self(z)) ** 2) / np.var(y)
        return float(cost(unexplained, len(y), sum(used + 1), log_choices(z.shape[1], used).sum()))


def fit_facets(z: np.ndarray, y: np.ndarray) -> Facets:
    """`y` must be finite, and vary."""
    greatest, least = _greatest(z, y), _greatest(z, -y)._replace(sign=-1)
    return min(greatest, least, key=lambda facets: facets.cost(z, y))


def _greatest(z: np.ndarray, y: np.ndarray) -> Facets:
    best = facets = _fitted(np.zeros(len(y), int), z, y)
    for planes in range(2, MAX_PLANES + 1):
        residual = y - facets(z)
        if np.mean(residual**2) < NEGLIGIBLE * y.var() or planes > len(best.levels) + _PATIENCE:
            break
        tries = (_with_plane(facets, way, z, y) for way in _ways(z[np.argsort(-residual)[:2]]))
        facets = min(tries, key=lambda facets: facets.cost(z, y))
        if facets.cost(z, y) < best.cost(z, y) - EVIDENCE:
            best = facets
    return best


def _ways(rows: np.ndarray) -> Iterator[np.ndarray]:
    """Directions that may be to blame for these rows: their wildest draw, two, or all."""
    for row in rows:
        for size in np.sort(np.abs(row))[-2:]:
            yield row * (np.abs(row) >= size)
    yield rows[0]


def _with_plane(facets: Facets, way: np.ndarray, z: np.ndarray, y: np.ndarray) -> Facets:
    """A new plane starts with the rows that lie furthest out this way."""
    owners = facets.heights(z).argmax(axis=1)
    count = max(len(y) // (2 * len(facets.levels) + 20), 2 * _LEAST_ROWS)
    owners[np.argsort(z @ way)[-count:]] = len(facets.levels)
    for _ in range(_ROUNDS):
        facets = _fitted(owners, z, y)
        owners = facets.heights(z).argmax(axis=1)
    return facets


def _fitted(owners: np.ndarray, z: np.ndarray, y: np.ndarray) -> Facets:
    sizes = np.bincount(owners)
    kept = np.flatnonzero(sizes >= min(_LEAST_ROWS, sizes.max()))
    groups = [(z[owners == plane], y[owners == plane]) for plane in kept]
    slopes = [sparse_weights(*group) for group in groups]
    levels = [np.mean(b - a @ slope) for (a, b), slope in zip(groups, slopes, strict=True)]
    return Facets(1, np.array(slopes), np.array(levels))

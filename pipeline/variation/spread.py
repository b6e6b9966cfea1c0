"""The mean and sigma of a quantity, and which draws cause it.

The part that a fitted surface explains is integrated exactly, so only the rest has the error of
a small sample. No shape of distribution is assumed.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import stats

from pipeline.variation.surface import MAX_RIDGES, Surface, fit_surface

_NODES = 2**12
_TRUSTED = 0.2  # of the variance: curves that leave more than this do more harm than good
_NOT_NORMAL = 1e-3  # the p-value below which a sample is called so
_LEAST_TO_JUDGE, _MOST_TO_JUDGE = 20, 1000


class Spread(NamedTuple):
    mean: float
    sigma: float
    slope: np.ndarray  # the mean change for one sigma of each draw
    shares: np.ndarray  # of the variance, for each draw; what they leave of 1 is unexplained
    surface: Surface


def spread_of(z: np.ndarray, y: np.ndarray) -> Spread:
    """From plain draws `z` (rows, draws), less those where `y` is not finite."""
    z, y = z[np.isfinite(y)], y[np.isfinite(y)]
    surface, nothing = fit_surface(z, y), np.zeros(z.shape[1])
    if len(y) < 2:
        return Spread(surface.constant, np.nan, nothing, nothing, surface)
    if np.ptp(y) == 0:
        return Spread(float(y[0]), 0.0, nothing, nothing, surface)
    if np.var(y - surface(z)) > _TRUSTED * y.var() * (1 - surface.terms / len(y)) ** 2:
        surface = fit_surface(z, y, curved=False)
    nodes = _nodes_for(surface, z.shape[1])
    values, residual = surface(nodes), y - surface(z)
    spare = len(y) - surface.terms - 1
    unexplained = residual @ residual / spare
    # The errors of the fitted weights add to the surface's own variance.
    explained = max(values.var() - unexplained * surface.terms / max(spare - 1, 1), 0)
    variance = explained + unexplained
    gradients = sum(
        (np.outer(ridge.steepness(nodes), ridge.direction) for ridge in surface.ridges), 0 * nodes
    )
    effects = np.mean(gradients**2, axis=0)
    return Spread(
        mean=float(values.mean()),
        sigma=float(np.sqrt(variance)),
        slope=gradients.mean(0),
        shares=effects / (effects.sum() or 1) * explained / variance,
        surface=surface,
    )


def looks_normal(y: np.ndarray) -> bool:
    """False only if Shapiro and Wilk's test rules a normal distribution out."""
    y = y[np.isfinite(y)]
    if len(y) < _LEAST_TO_JUDGE or np.ptp(y) == 0:
        return True
    return bool(stats.shapiro((y[:_MOST_TO_JUDGE] - y.mean()) / np.ptp(y)).pvalue > _NOT_NORMAL)


def _nodes_for(surface: Surface, draws: int) -> np.ndarray:
    """Points to integrate over, within the space that the surface's directions span."""
    if not surface.ridges:
        return np.zeros((1, draws))
    span = np.linalg.qr(np.column_stack(surface.directions))[0]
    return _normal_nodes()[:, : span.shape[1]] @ span.T


@functools.cache
def _normal_nodes() -> np.ndarray:
    """Evenly spread, with exactly the mean and covariance of a standard normal."""
    nodes = stats.norm.ppf(stats.qmc.Sobol(MAX_RIDGES, rng=0).random(_NODES))
    return np.linalg.qr(nodes - nodes.mean(0))[0] * np.sqrt(_NODES)

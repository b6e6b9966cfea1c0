"""Fitting under Student's t with two degrees of freedom, so that dead samples count for little."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

WIDTH = 3.0  # the squared residual at which a row's weight halves, in squared medians
TINY = 1e-9  # residuals are logarithms, radians or shares of the target, so this is exact
SETTLED = 1e-3  # a step that lowers the log miss by less is the last
_AT_NORMAL = 0.65  # the mean penalty of normal residuals

# Parameters -> the residuals, and a function for the fitted values' slopes (parameters x rows).
Residuals = Callable[[np.ndarray], tuple[np.ndarray, Callable[[], np.ndarray]]]


def spread(residuals: np.ndarray) -> float:
    """The median miss."""
    middle = len(residuals) // 2
    return float(np.partition(np.abs(residuals), middle)[middle]) + TINY


def row_weights(residuals: np.ndarray) -> np.ndarray:
    return 1 / (1 + (residuals / spread(residuals)) ** 2 / WIDTH)


def miss(residuals: np.ndarray) -> float:
    """The scale that the likelihood implies: the median miss, raised if the tails are heavy."""
    scale = spread(residuals)
    return scale * math.exp(_penalty(residuals, scale) - _AT_NORMAL)


def _penalty(residuals: np.ndarray, scale: float) -> float:
    return 1.5 * float(np.log1p((residuals / scale) ** 2 / WIDTH).sum()) / len(residuals)


class Prior(NamedTuple):
    """A normal distribution of the parameters."""

    mean: np.ndarray
    precision: np.ndarray

    def penalty(self, point: np.ndarray) -> float:
        return float((point - self.mean) @ self.precision @ (point - self.mean)) / 2


def information(residuals: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The curvature of the likelihood by the parameters, and its slope."""
    weighted = slopes * (3 / (WIDTH * spread(residuals) ** 2 + residuals**2))
    return weighted @ slopes.T, weighted @ residuals


def descend(
    function: Residuals, start: np.ndarray, steps: int, prior: Prior | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Levenberg-Marquardt with reweighting: the parameters found, and their residuals."""

    def loss(point: np.ndarray, residuals: np.ndarray, scale: float) -> float:
        return _penalty(residuals, scale) + (prior.penalty(point) / len(residuals) if prior else 0)

    point, damping = start, 1e-4
    residuals, slopes = function(point)
    normal = None
    for _ in range(steps if len(start) else 0):
        if normal is None:
            scale = spread(residuals)
            before = loss(point, residuals, scale)
            normal, pull = information(residuals, slopes())
            if prior:
                normal += prior.precision
                pull -= prior.precision @ (point - prior.mean)
        ridge = damping * (normal.diagonal() + 1e-3 * normal.diagonal().mean()) + TINY
        _, step, failed = lapack.dposv(normal + np.diag(ridge), pull)
        trial = point if failed else point + step
        tried, trial_slopes = function(trial)
        if not (after := loss(trial, tried, scale)) < before:
            damping = max(20 * damping, 1e-5)
            continue
        point, residuals, slopes, normal, damping = trial, tried, trial_slopes, None, damping / 8
        if before - after < SETTLED:
            break
    return point, residuals


class Screen:
    """What is left to explain once the tuned parameters have done what they can, to first order."""

    def __init__(self, residuals: np.ndarray, slopes: np.ndarray) -> None:
        self.root = np.sqrt(row_weights(residuals))
        weighted = slopes * self.root
        weighted /= np.linalg.norm(weighted, axis=1, keepdims=True) + 1e-300
        values, vectors = np.linalg.eigh(weighted @ weighted.T)
        kept = values > 1e-10
        self.basis = (vectors[:, kept] / np.sqrt(values[kept])).T @ weighted
        self.left = self.project(residuals)
        self.total = float(self.left @ self.left) + TINY**2

    def project(self, changes: np.ndarray) -> np.ndarray:
        weighted = changes * self.root
        return weighted - (weighted @ self.basis.T) @ self.basis

    def moments(self, changes: np.ndarray, pull: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row of `changes` times `pull`: its products with what is left and itself."""
        factor = (self.root * pull).astype(changes.dtype)
        products = changes @ (np.vstack([self.left, self.basis]).astype(changes.dtype) * factor).T
        squares = (changes * changes) @ (factor * factor)
        own = squares - np.einsum("ij,ij->i", products[:, 1:], products[:, 1:])
        return products[:, 0], np.maximum(own, 1e-5 * squares) + 1e-30

    def gain(self, explained: np.ndarray) -> np.ndarray:
        """The fall in the logarithm of the miss, if this much of the sum of squares goes."""
        return -0.5 * np.log(np.maximum(1 - explained / self.total, 1e-3))

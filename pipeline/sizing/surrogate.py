"""An equation, corrected by a Gaussian process on its residuals.

What looks like noise among the dataset's scattered rows is fine detail, since the simulator is
exact. So the kernel has a second, short-range part: the surrogate passes through every simulated
design, and its doubt falls to nothing there.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack

from pipeline.baselines.gaussian_process import (
    LIKELIHOOD_ROWS,
    GaussianProcess,
    matern,
    negative_log_likelihood,
)

Trend = Callable[[np.ndarray], np.ndarray]  # from positions in the unit cube, a row each

DETAIL_LENGTH = 0.25  # of the cube's diagonal
LEAST_DETAIL = 1e-8  # of the variance
# Of the squared error. An equation that removes less mostly adds ridges for the optimiser to chase.
LEAST_HELP = 0.5
_JITTER = 1e-6  # of the detail's variance


class Kernel(NamedTuple):
    lengths: np.ndarray
    detail: float  # the short-range part's variance over the other's

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        near = DETAIL_LENGTH * np.sqrt(a.shape[1])
        broad = matern(a / self.lengths, b / self.lengths)[0]
        return broad + self.detail * matern(a / near, b / near)[0]


class Surrogate:
    """`trust` times the trend, plus a correction. With a `sign`, both are of log(sign * y)."""

    def __init__(self, trend: Trend, kernel: Kernel, sign: float = 0) -> None:
        self.trend, self.kernel, self.sign = trend, kernel, sign
        self.trust = 1.0

    def learn(
        self, X: np.ndarray, y: np.ndarray, evidence: np.ndarray | None = None, variance: float = 0
    ) -> "Surrogate":
        """Pass through these rows. By default the variance is the likeliest for them.

        With `evidence`, a weight a row, the trend is trusted as far as it helps to predict each
        row from the others.
        """
        jitter = (_JITTER * self.kernel.detail + 1e-10) * np.eye(len(X))
        factor = cholesky(self.kernel(X, X) + jitter, lower=True)
        self._X, self._whiten = X, lapack.dtrtri(factor, lower=True)[0].T
        target, trend = _warped(y, self.sign), self.trend(X)
        if evidence is not None:
            self.trust = self._best_trust(target - target.mean(), trend - trend.mean(), evidence)
        residuals = target - self.trust * trend
        self._offset = residuals.mean() if evidence is not None else 0
        self._white = (residuals - self._offset) @ self._whiten
        self._variance = variance or float(np.mean(self._white**2))
        return self

    def _best_trust(self, target: np.ndarray, trend: np.ndarray, evidence: np.ndarray) -> float:
        """Leave-one-out errors are K^-1 v / diag(K^-1), linear in v, so this is least squares."""
        weights = np.sqrt(evidence / np.sum(self._whiten**2, axis=1))
        misses, hints = (weights * (self._whiten @ (v @ self._whiten)) for v in (target, trend))
        trust = float(np.clip(misses @ hints / (hints @ hints or 1), 0, 1))
        left = misses - trust * hints
        return trust if left @ left <= (1 - LEAST_HELP) * (misses @ misses) else 0.0

    def predict(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values, and their standard deviations."""
        shared = self.kernel(X, self._X) @ self._whiten
        mean = self._offset + self.trust * self.trend(X) + shared @ self._white
        left = 1 + self.kernel.detail - np.sum(shared**2, axis=1)
        doubt = np.sqrt(self._variance * np.maximum(left, 0))
        if not self.sign:
            return mean, doubt
        size = np.exp(np.minimum(mean, 300))
        return self.sign * size, size * doubt


def corrected(equation: Trend, X: np.ndarray, y: np.ndarray) -> Surrogate:
    """The likelier of an additive correction and, if y keeps its sign, a multiplicative one.

    The kernel is fitted to the output itself: an equation's residuals on its own training rows
    look like noise, and would teach nothing about where it errs.
    """
    signs = [0.0, float(np.sign(y[0]))] if keeps_sign(y) else [0.0]
    fits = [(*fitted_kernel(X, y, sign), sign) for sign in signs]
    _, kernel, sign = min(fits, key=lambda fit: fit[0])
    target = _warped(y, sign)
    low, high = target.min() - np.ptp(target) / 2, target.max() + np.ptp(target) / 2

    def trend(X: np.ndarray) -> np.ndarray:  # an equation may run wild in a corner
        return np.clip(np.nan_to_num(_warped(equation(X), sign), nan=target.mean()), low, high)

    return Surrogate(trend, kernel, sign)


def keeps_sign(y: np.ndarray) -> bool:
    return bool((y > 0).all() or (y < 0).all())


def fitted_kernel(X: np.ndarray, y: np.ndarray, sign: float = 0) -> tuple[float, Kernel]:
    """The negative log likelihood of y, and the kernel that makes it least."""
    unit = np.sqrt(12)  # gives the cube's coordinates unit variance
    X, target = X[:LIKELIHOOD_ROWS], _warped(y[:LIKELIHOOD_ROWS], sign)
    spread = target.std() or 1.0
    scaled = (target - target.mean()) / spread
    process = GaussianProcess().fit(unit * X, scaled)
    kernel = Kernel(process.lengths / unit, max(float(process.noise), LEAST_DETAIL))
    surprise = negative_log_likelihood(np.log([*kernel.lengths, kernel.detail]), X, scaled)[0]
    return surprise + len(X) * np.log(spread) + abs(sign) * target.sum(), kernel


def _warped(y: np.ndarray, sign: float) -> np.ndarray:
    return np.log(np.maximum(sign * y, 1e-300)) if sign else y

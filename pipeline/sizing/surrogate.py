"""An equation, corrected by a Gaussian process on its residuals.

What looks like noise among the dataset's scattered rows is fine detail, since the simulator is
exact. So the kernel has a second, short-range part: the surrogate passes through every simulated
design, and its doubt falls to nothing there.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from pipeline.baselines.gaussian_process import GaussianProcess, _matern, negative_log_likelihood

Trend = Callable[[np.ndarray], np.ndarray]  # from positions in the unit cube, a row each

DETAIL_LENGTH = 0.25  # of the cube's diagonal
LEAST_DETAIL = 1e-4  # of the variance
FITTING_ROWS = 256
_JITTER = 1e-6  # of the detail's variance


class Kernel(NamedTuple):
    lengths: np.ndarray
    detail: float  # the short-range part's variance over the other's

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        near = DETAIL_LENGTH * np.sqrt(a.shape[1])
        broad = _matern(a / self.lengths, b / self.lengths)[0]
        return broad + self.detail * _matern(a / near, b / near)[0]


class Surrogate:
    """With a `sign`, the trend and the correction are of log(sign * y)."""

    def __init__(self, trend: Trend, kernel: Kernel, sign: float = 0) -> None:
        self.trend, self.kernel, self.sign = trend, kernel, sign

    def learn(self, X: np.ndarray, y: np.ndarray, variance: float | None = None) -> "Surrogate":
        """Pass through these rows. By default the variance is the likeliest for them."""
        self._X = X
        jitter = (_JITTER * self.kernel.detail + 1e-11) * np.eye(len(X))
        factor = cholesky(self.kernel(X, X) + jitter, lower=True)
        self._whiten = solve_triangular(factor, np.eye(len(X)), lower=True).T
        self._white = (_warped(y, self.sign) - self.trend(X)) @ self._whiten
        self._variance = variance or float(np.mean(self._white**2))
        return self

    def predict(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values, and their standard deviations."""
        shared = self.kernel(X, self._X) @ self._whiten
        mean = self.trend(X) + shared @ self._white
        left = 1 + self.kernel.detail - np.sum(shared**2, axis=1)
        doubt = np.sqrt(self._variance * np.maximum(left, 0))
        if not self.sign:
            return mean, doubt
        size = np.exp(np.minimum(mean, 300))
        return self.sign * size, size * doubt


def corrected(equation: Trend, X: np.ndarray, y: np.ndarray, keeps_sign: bool) -> Surrogate:
    """The likelier of an additive correction and, if y keeps its sign, a multiplicative one."""
    signs = [0.0, float(np.sign(y[0]))] if keeps_sign else [0.0]
    fits = [_fit(equation, X[:FITTING_ROWS], y[:FITTING_ROWS], sign) for sign in signs]
    return min(fits, key=lambda fit: fit[0])[1]


def _fit(equation: Trend, X: np.ndarray, y: np.ndarray, sign: float) -> tuple[float, Surrogate]:
    """A surrogate yet to learn, after its negative log likelihood."""
    target = _warped(y, sign)
    width = np.ptp(target)
    low, high = target.min() - width, target.max() + width

    def guess(X: np.ndarray) -> np.ndarray:  # an equation may run wild in a corner
        return np.clip(np.nan_to_num(_warped(equation(X), sign), nan=target.mean()), low, high)

    # The slope is about 1, unless the equation is of other data; then it counts for little.
    centre = guess(X).mean()
    (slope,) = np.linalg.lstsq((guess(X) - centre)[:, None], target - target.mean())[0]

    def trend(X: np.ndarray) -> np.ndarray:
        return target.mean() + slope * (guess(X) - centre)

    residuals = target - trend(X)
    spread = residuals.std() or 1.0
    kernel = fitted_kernel(X, residuals / spread)
    logs = np.log([*kernel.lengths, kernel.detail])
    surprise = negative_log_likelihood(logs, X, residuals / spread)[0] + len(y) * np.log(spread)
    return surprise + abs(sign) * target.sum(), Surrogate(trend, kernel, sign)


def fitted_kernel(X: np.ndarray, y: np.ndarray) -> Kernel:
    unit = np.sqrt(12)  # gives the cube's coordinates unit variance
    process = GaussianProcess().fit(unit * X[:FITTING_ROWS], y[:FITTING_ROWS])
    return Kernel(process.lengths / unit, max(float(process.noise), LEAST_DETAIL))


def _warped(y: np.ndarray, sign: float) -> np.ndarray:
    return np.log(np.maximum(sign * y, 1e-300)) if sign else y

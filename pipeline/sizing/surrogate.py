"""Local models: a Gaussian process for each of several quantities, on the same designs.

Each is a plane plus a Matérn process, and the two share a relevance for each variable. Few
variables bear on any one quantity, so learning which gives its slopes from fewer designs than
there are variables. Designs far from the centre count as noisy. A value borrowed from another
corner is off by a plane of its own.

Arrays have the axes (quantity, design, variable), or those of them that apply.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

# After a relevance for each variable come these, all as logarithms: (prior mean, deviation).
BEND, REACH, NOISE, REMOTE, TILT = range(-5, 0)
PRIORS = {
    BEND: (-1.0, 2.0),  # the variance of the Matérn part, over the plane's
    REACH: (0.0, 1.0),  # how quickly that part varies
    NOISE: (-12.0, 3.0),
    REMOTE: (-7.0, 2.0),  # more noise, by the fourth power of the distance
    TILT: (-2.0, 2.0),  # the variance of the plane by which borrowed values are off
}
RELEVANCE = 2.0  # the prior deviation
_LEVEL = 10.0  # the variance of the constant
_MISSING = 1e12  # the noise of a design that gave no value
_SCATTER = 0.05
FIRST_STRIDE, STRIDES = 0.5, (0.05, 1.0)


class Tuning(NamedTuple):
    """One quantity's hyperparameters, and the state of their search (Rprop)."""

    logs: np.ndarray
    strides: np.ndarray
    signs: np.ndarray

    @classmethod
    def untrained(cls, variables: int) -> "Tuning":
        logs = _prior(variables)[0]
        return cls(logs, np.full_like(logs, FIRST_STRIDE), np.zeros_like(logs))

    def moved(self, slope: np.ndarray) -> "Tuning":
        signs = np.sign(np.nan_to_num(slope))
        factors = np.choose(1 + (signs * self.signs).astype(int), [0.5, 1, 1.2])
        strides = np.clip(self.strides * factors, *STRIDES)
        return Tuning(self.logs + strides * signs, strides, signs)


def _prior(variables: int) -> tuple[np.ndarray, np.ndarray]:
    means, deviations = np.array([(0.0, RELEVANCE)] * variables + [*PRIORS.values()]).T
    return means, deviations


class Surrogate:
    """`offsets` are the designs' positions less the centre; `Y` has NaN where there is no value."""

    def __init__(
        self, offsets: np.ndarray, Y: np.ndarray, is_borrowed: np.ndarray, logs: np.ndarray
    ) -> None:
        self._logs, self._known = logs, np.isfinite(Y)
        sizes = np.exp(logs)
        self._scales = np.sqrt(sizes[:, :BEND] / offsets.shape[1])
        self._bend, self._reach = sizes[:, BEND, None], sizes[:, REACH, None]
        self._Z = offsets * self._scales[:, None]
        distances = (offsets**2).sum(axis=1)
        self._noises = sizes[:, NOISE, None] + 0 * distances, sizes[:, REMOTE, None] * distances**2
        self._tilts = _tilts(offsets, is_borrowed) * sizes[:, TILT, None, None]
        nearest = np.where(self._known, distances, np.inf).argmin(axis=1)
        self._base = np.nan_to_num(Y[np.arange(len(Y)), nearest])
        self._solve(np.where(self._known, Y - self._base[:, None], 0))

    def _solve(self, Y: np.ndarray) -> None:
        K = self._Z @ self._Z.swapaxes(1, 2)
        self._squares = np.einsum("qii->qi", K).copy()
        apart = self._squares[:, :, None] + self._squares[:, None] - 2 * K
        self._curve, self._fall = _matern(apart * self._reach[:, None])
        K += _LEVEL + self._bend[:, None] * self._curve + self._tilts
        np.einsum("qii->qi", K)[:] += sum(self._noises) + 1e-10 + _MISSING * ~self._known
        self._roots = np.array([lapack.dtrtri(lapack.dpotrf(k, lower=1)[0], lower=1)[0] for k in K])
        whitened = np.matvec(self._roots, Y)
        self._weights = np.vecmat(whitened, self._roots)
        count = np.maximum(self._known.sum(axis=1) - 1, 1)
        self.variance = (whitened**2).sum(axis=1) / count + 1e-30

    def evidence_slopes(self) -> np.ndarray:
        """Of the log posterior, by each hyperparameter."""
        weights = self._weights / np.sqrt(self.variance[:, None])
        W = weights[:, :, None] * weights[:, None] - self._roots.swapaxes(1, 2) @ self._roots
        F = W * self._fall * (self._bend * self._reach)[:, None]
        Z, diagonal = self._Z, np.einsum("qii->qi", W)
        stretch = 2 * (np.vecmat(F.sum(axis=2), Z**2) - ((F @ Z) * Z).sum(axis=1))
        slopes = np.column_stack(
            [
                ((W @ Z) * Z).sum(axis=1) + stretch,
                self._bend[:, 0] * np.einsum("qij,qij->q", W, self._curve),
                stretch.sum(axis=1),
                *((diagonal * noise).sum(axis=1) for noise in self._noises),
                (W * self._tilts).sum(axis=(1, 2)),
            ]
        )
        means, deviations = _prior(Z.shape[2])
        return slopes / 2 - (self._logs - means) / deviations**2

    def at(self, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The means, their slopes, the standard deviations, and theirs."""
        z, k, fall = self._covariances(offset)
        whitened = np.matvec(self._roots, k)
        own = (z**2).sum(axis=1) + _LEVEL + self._bend[:, 0]
        left = np.maximum(own - (whitened**2).sum(axis=1), 1e-12)
        pull = z * self._scales - self._slopes(np.vecmat(whitened, self._roots), z, fall)
        return (
            self._base + (k * self._weights).sum(axis=1),
            self._slopes(self._weights, z, fall),
            np.sqrt(self.variance * left),
            pull * np.sqrt(self.variance / left)[:, None],
        )

    def slope_covariances(self) -> np.ndarray:
        """Of the slopes at the centre: a matrix for each quantity."""
        fall = self._covariances(np.zeros(self._Z.shape[2]))[2]
        seen = self._roots @ ((1 - fall)[:, :, None] * self._Z)
        prior = (1 + 5 / 3 * self._bend * self._reach)[:, None] * np.eye(self._Z.shape[2])
        outer = self._scales[:, :, None] * self._scales[:, None]
        return self.variance[:, None, None] * outer * (prior - seen.swapaxes(1, 2) @ seen)

    def _covariances(self, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        z = offset * self._scales
        plane = np.matvec(self._Z, z)
        apart = self._squares + (z**2).sum(axis=1)[:, None] - 2 * plane
        curve, fall = _matern(apart * self._reach)
        return z, plane + _LEVEL + self._bend * curve, 2 * self._bend * self._reach * fall

    def _slopes(self, weights: np.ndarray, z: np.ndarray, fall: np.ndarray) -> np.ndarray:
        """Of a weighted sum of the covariances."""
        towards = np.vecmat(weights * (1 - fall), self._Z)
        return self._scales * (towards + (weights * fall).sum(axis=1)[:, None] * z)


def _tilts(offsets: np.ndarray, is_borrowed: np.ndarray) -> np.ndarray:
    """The covariances of the errors in borrowed values: a plane, and a little scatter."""
    if not is_borrowed.any():
        return np.zeros((1, 1, 1))
    plane = offsets @ offsets.T / offsets.shape[1]
    plane += _SCATTER * (np.diag(np.diag(plane)) + _SCATTER)
    return plane * (is_borrowed[:, :, None] & is_borrowed[:, None])


def _matern(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Matérn 5/2 of a squared distance, and its slope by that."""
    r = np.sqrt(5 * np.maximum(squares, 0))
    decay = np.exp(-r)
    near = (1 + r) * decay
    return near + r * r * decay / 3, -5 / 6 * near

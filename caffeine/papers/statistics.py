"""The second paper's statistics of residuals (its sections III to V)."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


class ResidualFit(NamedTuple):
    """Two laws fitted by maximum likelihood. Each is a frozen SciPy distribution."""

    laplace: Any
    normal: Any
    log_ratio: float  # Laplace's log-likelihood less the normal's, for each residual.
    laplace_distance: float  # Kolmogorov and Smirnov's
    normal_distance: float

    @property
    def better(self) -> str:
        """Both laws have two parameters, so the likelihood decides."""
        return "laplace" if self.log_ratio > 0 else "normal"


def ste(residuals: ArrayLike, epsilon: float) -> int:
    """Equation (2): how many residuals lie in [-epsilon, epsilon]. NaN lies outside."""
    _check_radius(epsilon)
    return int(np.count_nonzero(np.abs(np.asarray(residuals, float)) <= epsilon))


def share_within(residuals: ArrayLike, epsilon: float) -> float:
    """The share of the points that a model predicts within the tolerance."""
    if np.size(residuals) == 0:
        raise ValueError("there are no residuals")
    return ste(residuals, epsilon) / np.size(residuals)


def tube_probability(epsilon: float, sigma: float = 1.0) -> float:
    """Table IV: the chance that a normal residual of mean 0 lies within the tube."""
    _check_radius(epsilon)
    if not sigma >= 0:
        raise ValueError(f"sigma cannot be {sigma}")
    return math.erf(epsilon / (sigma * math.sqrt(2))) if sigma else 1.0


def ste_from_sse(sse: float, points: int, epsilon: float) -> Any:
    """Equation (6): the binomial law of STE, for normal residuals with that sum of squares."""
    if not (sse >= 0 and points >= 1):
        raise ValueError("a sum of squares is 0 or more, over one point or more")
    return stats.binom(points, tube_probability(epsilon, math.sqrt(sse / points)))


def fit_residuals(residuals: ArrayLike) -> ResidualFit:
    """Section IV: Laplace's law against the normal one."""
    sample = np.asarray(residuals, float).ravel()
    if len(sample) < 3 or not np.isfinite(sample).all() or np.ptp(sample) == 0:
        raise ValueError("a fit needs three or more finite residuals, not all equal")
    laplace, normal = (law(*law.fit(sample)) for law in (stats.laplace, stats.norm))
    # At the maximum, each mean log-likelihood is minus the law's entropy.
    log_ratio = float(normal.entropy() - laplace.entropy())
    distances = (float(stats.kstest(sample, law.cdf).statistic) for law in (laplace, normal))
    return ResidualFit(laplace, normal, log_ratio, *distances)


def _check_radius(epsilon: float) -> None:
    if not epsilon >= 0:
        raise ValueError(f"a tube's radius cannot be {epsilon}")

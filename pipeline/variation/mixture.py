"""Where to draw: a mixture of normal distributions, placed where a cheap function is negative."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

PARTICLES = 1000
KEPT = 0.2  # at each level of the descent
MAX_LEVELS = 13  # down to a probability of 1e-9, six sigma
MOVES = 6  # of each particle, at each level
MAX_CENTRES = 40
_SCATTER, _TRIES = 2.2, 10_000  # sigmas, and points
_ACCEPTANCE = 0.4
_FITTING_STEPS = 8
_LEAST_GAIN = 0.04  # in the mean log density, for one more centre

Margin = Callable[[np.ndarray], np.ndarray]


class Mixture(NamedTuple):
    centres: np.ndarray  # (parts, draws)
    scales: np.ndarray
    shares: np.ndarray

    @classmethod
    def centred(cls, draws: int, scale: float = 1.0) -> "Mixture":
        return cls(np.zeros((1, draws)), np.array([scale]), np.ones(1))

    @classmethod
    def around(cls, centres: np.ndarray) -> "Mixture":
        return cls(centres, np.ones(len(centres)), np.ones(len(centres)) / max(len(centres), 1))

    @classmethod
    def blend(cls, parts: Iterable[tuple[float, "Mixture"]]) -> "Mixture":
        scaled = [mixture._replace(shares=share * mixture.shares) for share, mixture in parts]
        centres, scales, shares = map(np.concatenate, zip(*scaled, strict=True))
        return cls(centres, scales, shares / shares.sum())

    def draw(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        part = rng.choice(len(self.shares), rows, p=self.shares)
        noise = rng.standard_normal((rows, self.centres.shape[1]))
        return self.centres[part] + self.scales[part, None] * noise

    def weights(self, z: np.ndarray) -> np.ndarray:
        """How much likelier each row is as a plain draw than as one of these."""
        return np.exp(-logsumexp(self.log_ratios(z), axis=1))

    def log_ratios(self, z: np.ndarray) -> np.ndarray:
        """Each part's density over the standard normal's, (rows, parts)."""
        lengths = np.sum(z**2, axis=1, keepdims=True)
        distances = lengths - 2 * z @ self.centres.T + np.sum(self.centres**2, axis=1)
        heights = np.log(self.shares + 1e-300) - z.shape[1] * np.log(self.scales)
        return heights + (lengths - distances / self.scales**2) / 2


def aimed_at(margin: Margin, span: np.ndarray, rng: np.random.Generator) -> Mixture:
    """Covers the likely places of a negative margin, or else of its lowest values.

    The margin varies only within `span`, which is (draws, directions) and orthonormal.
    """

    def within(u: np.ndarray) -> np.ndarray:
        return margin(u @ span.T)

    # A descent follows the gentlest slope, and would pass by a cliff.
    scattered = _SCATTER * rng.standard_normal((_TRIES, span.shape[1]))
    starts = [_descended(within, span.shape[1], rng), scattered[within(scattered) < 0]]
    particles = [_wandered(u, within, 3 * MOVES, rng) for u in starts if len(u)]
    mixture = _weighed(_covering(np.vstack(particles)), within, rng)
    return mixture._replace(centres=mixture.centres @ span.T)


def _descended(margin: Margin, size: int, rng: np.random.Generator) -> np.ndarray:
    """Subset simulation: keep the lowest particles, and let copies of them wander no higher."""
    u = rng.standard_normal((PARTICLES, size))
    for _ in range(MAX_LEVELS):
        heights = margin(u)
        level = max(float(np.quantile(heights, KEPT, method="lower")), 0)
        u = u[heights <= level]
        if not level:
            break
        u = _wandered(u, margin, MOVES, rng)
    return u


def _wandered(
    starts: np.ndarray, margin: Margin, moves: int, rng: np.random.Generator
) -> np.ndarray:
    """Particles that tend to plain draws, where the margin is negative or no higher than it was."""
    u, stride = starts[np.arange(PARTICLES) % len(starts)], 0.4
    level = max(margin(u).max(), 0)
    for _ in range(moves):
        tried = np.sqrt(1 - stride**2) * u + stride * rng.standard_normal(u.shape)
        is_taken = margin(tried) <= level
        u = np.where(is_taken[:, None], tried, u)
        stride = min(stride * np.exp(is_taken.mean() - _ACCEPTANCE), 1)
    return u


def _weighed(mixture: Mixture, margin: Margin, rng: np.random.Generator) -> Mixture:
    """Gives each centre a share that goes mostly by the failures around it."""
    u = mixture.draw(_TRIES, rng)
    failing = (mixture.weights(u) * (margin(u) < 0)) @ softmax(mixture.log_ratios(u), axis=1)
    shares = 4 * failing / (failing.sum() or 1) + mixture.shares
    return mixture._replace(shares=shares / shares.sum())


def _covering(particles: np.ndarray) -> Mixture:
    """Adds a centre where the particles are least well covered, for as long as that pays."""
    best, fit = _fitted(Mixture.around(particles[:1]), particles)
    while len(best.shares) < MAX_CENTRES:
        order = np.argsort(best.weights(particles))
        seeds = order[[-1, -len(order) // 100, -len(order) // 20]]
        tries = (Mixture.blend([(9, best), (1, Mixture.around(particles[[i]]))]) for i in seeds)
        richer, new_fit = max((_fitted(m, particles) for m in tries), key=lambda pair: pair[1])
        if new_fit < fit + _LEAST_GAIN + particles.shape[1] / PARTICLES:
            break
        best, fit = richer, new_fit
    return best


def _fitted(mixture: Mixture, particles: np.ndarray) -> tuple[Mixture, float]:
    """Expectation-maximisation of the centres and shares, and the mean log density reached."""
    for _ in range(_FITTING_STEPS):
        belonging = softmax(mixture.log_ratios(particles), axis=1) + 1e-12
        sizes = belonging.sum(0)
        centres = belonging.T @ particles / sizes[:, None]
        mixture = mixture._replace(centres=centres, shares=sizes / sizes.sum())
    return mixture, float(logsumexp(mixture.log_ratios(particles), axis=1).mean())

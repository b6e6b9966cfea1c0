"""The probability of failure, with runs aimed at it when it is rare.

Surfaces fitted to the runs so far say where to aim, and give a first answer. A last batch, which
they have not seen, corrects that answer without bias. A poor surface widens the interval, at
worst to that of the plain draws.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from pipeline.variation.facets import Facets, fit_facets
from pipeline.variation.intervals import Estimate, counted, total, weighted
from pipeline.variation.mixture import Mixture, aimed_at
from pipeline.variation.surface import Surface, fit_surface

LEAST_PLAIN = 100
PLAIN_SHARE = 0.2  # of a large budget
LEAST_AIMED = 50
COMMON = 0.1  # a failure rate that needs no aiming
WIDE = 2.0  # sigmas, of the draws that look for other ways to fail
SCOUTING_SHARE = 0.2  # of the aimed runs: first for wide draws, then as many to test the aim
SAFETY_SHARE = 0.08  # of a batch, for plain draws, and as much for wide ones
_CHEAP_BATCHES, _CHEAP_ROWS = 20, 5000
_SMOOTH = 0.005  # of the variance: where curves leave more, planes are tried
_FACETED = 0.5  # of what the curves leave: planes must leave less, to be taken
_FAR = 1e6  # sigmas


class Runs(NamedTuple):
    z: np.ndarray  # (rows, draws)
    quantities: np.ndarray  # (rows, quantities), NaN where there is none
    causes: np.ndarray  # (rows, causes), true where a run failed; a margin need not show it

    @property
    def failed(self) -> np.ndarray:
        return self.causes.any(axis=1)

    def joined(self, more: "Runs") -> "Runs":
        return Runs(*map(np.concatenate, zip(self, more, strict=True)))


class Failures(NamedTuple):
    rate: Estimate
    causes: np.ndarray  # of the runs that it rests on
    weights: np.ndarray  # of those runs: the sum over the failed ones is the rate

    @classmethod
    def of(cls, rate: Estimate, runs: Runs, weights: np.ndarray) -> "Failures":
        return cls(rate, runs.causes, weights * rate.value / (weights @ runs.failed or 1))


Run = Callable[[np.ndarray], Runs]
Margins = Callable[[np.ndarray], np.ndarray]  # quantities -> (rows, margins); negative fails


def plain_rows(budget: int, draws: int) -> int:
    """How many runs of a budget to spend on plain draws, before any is aimed."""
    rows = max(LEAST_PLAIN, 2 * draws, round(PLAIN_SHARE * budget))
    return rows if draws and budget - rows >= LEAST_AIMED else budget


def are_common(plain: Runs) -> bool:
    return bool(plain.failed.mean() >= COMMON)


def by_counting(plain: Runs) -> Failures:
    return Failures.of(counted(plain.failed), plain, np.ones(len(plain.z)))


def from_plain(first: Runs, rest: Runs, margins: Margins, seed: int) -> Failures:
    """From plain draws alone: the `first` shape the surfaces, and the `rest` correct them."""
    rng = np.random.default_rng([seed, 1])
    plain = Mixture.centred(first.z.shape[1])
    every = first.joined(rest)
    rate = _narrowest(counted(every.failed), *_estimates(_Guess(first, margins), plain, rest, rng))
    return Failures.of(rate, every, np.ones(len(every.z)))


def from_aimed(plain: Runs, run: Run, margins: Margins, budget: int, seed: int) -> Failures:
    """Spends `budget` more runs."""
    rng = np.random.default_rng([seed, 1])
    scouts = round(SCOUTING_SHARE * budget)
    seen = plain.joined(run(Mixture.centred(plain.z.shape[1], WIDE).draw(scouts, rng)))
    seen = seen.joined(run(_Guess(seen, margins).aim(rng).draw(scouts, rng)))
    guess = _Guess(seen, margins)
    aim = guess.aim(rng)
    last = run(aim.draw(budget - 2 * scouts, rng))
    rate, sure = _narrowest(*_estimates(guess, aim, last, rng)), counted(plain.failed)
    if not sure.low <= rate.value <= sure.high:
        return by_counting(plain)
    rate = Estimate(rate.value, max(rate.low, sure.low), min(rate.high, sure.high))
    return Failures.of(rate, last, aim.weights(last.z))


class _Guess:
    """The least margin, in units of each margin's spread, as surfaces fitted to runs predict it."""

    def __init__(self, runs: Runs, margins: Margins) -> None:
        self.runs, self.margins = runs, margins
        self.surfaces = [_fit(runs.z, column) for column in self._columns(runs).T]
        spreads = np.ma.masked_invalid(self._margins(self._columns(runs))).std(axis=0)
        self.scales = np.ma.filled(spreads, 0) + 1e-150

    def __call__(self, z: np.ndarray) -> np.ndarray:
        return self._least(np.column_stack([surface(z) for surface in self.surfaces]))

    def _columns(self, runs: Runs) -> np.ndarray:
        """The quantities, then one that is negative where a run failed with no margin to show."""
        is_shown = (self.margins(runs.quantities) < 0).any(axis=1)
        alive = np.where(is_shown, np.nan, np.where(runs.failed, -1.0, 1.0))
        return np.column_stack([runs.quantities, alive])

    def _margins(self, columns: np.ndarray) -> np.ndarray:
        return np.column_stack([self.margins(columns[:, :-1]), columns[:, -1]])

    def _least(self, columns: np.ndarray) -> np.ndarray:
        scaled = self._margins(columns) / self.scales
        return np.nan_to_num(scaled, nan=_FAR).clip(-_FAR, _FAR).min(axis=1)

    def doubt(self, runs: Runs) -> float:
        """The worst error in how far from failing these runs were."""
        found = np.where(runs.failed, 0, self._least(self._columns(runs)))
        return float(np.abs(self(runs.z).clip(0) - found)[found < _FAR].max(initial=0))

    def aim(self, rng: np.random.Generator) -> Mixture:
        draws = self.runs.z.shape[1]
        parts = [(SAFETY_SHARE, Mixture.centred(draws, scale)) for scale in (1, WIDE)]
        if directions := [way for surface in self.surfaces for way in surface.directions]:
            aimed = aimed_at(self, orth(np.column_stack(directions)), rng)
            parts.append((1 - 2 * SAFETY_SHARE, aimed))
        return Mixture.blend(parts)

    def probability(self, aim: Mixture, rng: np.random.Generator) -> Estimate:
        batches = (aim.draw(_CHEAP_ROWS, rng) for _ in range(_CHEAP_BATCHES))
        events, weights = np.hstack([(self(z) < 0, aim.weights(z)) for z in batches])
        return weighted(events, weights, 0)


def _fit(z: np.ndarray, y: np.ndarray) -> Surface | Facets:
    z, y = z[np.isfinite(y)], y[np.isfinite(y)]
    surface = fit_surface(z, y)
    if not z.size or len(y) < LEAST_AIMED or np.var(y - surface(z)) <= _SMOOTH * y.var():
        return surface
    facets = fit_facets(z, y)
    is_better = np.var(y - facets(z)) < _FACETED * np.var(y - surface(z))
    return facets if is_better else surface


def _estimates(
    guess: _Guess, aim: Mixture, last: Runs, rng: np.random.Generator
) -> tuple[Estimate, Estimate]:
    """The weighted count of failures; and the guess, corrected where it proved wrong."""
    weights, predicted = aim.weights(last.z), guess(last.z)
    doubt = guess.doubt(guess.runs.joined(last))
    # A failure that no run showed would weigh as much as the runs that might have failed.
    nearest = np.quantile(np.abs(predicted), 0.05, method="higher")
    unseen = weights[(predicted <= doubt) | (np.abs(predicted) <= nearest)].max()
    missed = weighted(last.failed & (predicted >= 0), weights, unseen)
    false = weighted(~last.failed & (predicted < 0), weights, unseen)
    corrected = total(guess.probability(aim, rng), missed, false.negated())
    return total(weighted(last.failed, weights, unseen)), corrected


def _narrowest(*estimates: Estimate) -> Estimate:
    return min(estimates, key=lambda estimate: estimate.high - estimate.low)

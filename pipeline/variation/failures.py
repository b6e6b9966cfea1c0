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
LEAST_FOR_YIELD = 40  # where the yield matters more than sigma
PLAIN_SHARE = 0.2  # of a large budget
LEAST_AIMED = 50
COMMON = 0.1  # a failure rate that needs no aiming
WIDE = 2.0  # sigmas, of the draws that look for other ways to fail
SCOUTING_SHARE = 0.2  # of the aimed runs: first for wide draws, then as many to test the aim
SAFETY_SHARE = 0.08  # of a batch, for plain draws, and as much for wide ones
_CHEAP_BATCHES, _CHEAP_ROWS = 20, 5000
_SURPRISES, _INWARDS = 6, 0.85
_SMOOTH = 0.005  # of the variance: where curves leave more, planes are tried
_FACETED = 0.5  # of what the curves leave: planes must leave less, to be taken
_FAR, _CLOSE = 1e6, 0.1  # sigmas
_BAD_LUCK = 10.0
_TINY = 1e-150
_SLACK, _LEAST_SLACK = 2.0, 0.01  # times the worst error seen, and sigmas


class Evaluated(NamedTuple):
    z: np.ndarray  # (rows, draws)
    quantities: np.ndarray  # (rows, quantities), NaN where there is none
    causes: np.ndarray  # (rows, margins), true where a run failed; the margin need not show it

    @property
    def failed(self) -> np.ndarray:
        return np.asarray(self.causes.any(axis=1))

    def joined(self, more: "Evaluated") -> "Evaluated":
        return Evaluated(*map(np.concatenate, zip(self, more, strict=True)))


class Failures(NamedTuple):
    """The rate for any set of causes is the sum of `weights` over the rows that have one."""

    rate: Estimate
    causes: np.ndarray
    weights: np.ndarray  # a correction's may be negative

    @property
    def width(self) -> float:
        return self.rate.high - self.rate.low


Run = Callable[[np.ndarray], Evaluated]
Margins = Callable[[np.ndarray], np.ndarray]  # quantities -> (rows, margins); negative fails


def plain_rows(budget: int, draws: int, is_for_yield: bool = False) -> int:
    """How many runs of a budget to spend on plain draws, before any is aimed."""
    rows = max(
        LEAST_FOR_YIELD if is_for_yield else LEAST_PLAIN, 2 * draws, round(PLAIN_SHARE * budget)
    )
    return rows if draws and budget - rows >= LEAST_AIMED else budget


def are_common(plain: Evaluated) -> bool:
    return bool(plain.failed.mean() >= COMMON)


def by_counting(plain: Evaluated) -> Failures:
    return Failures(counted(plain.failed), plain.causes, np.full(len(plain.z), 1 / len(plain.z)))


def from_plain(first: Evaluated, rest: Evaluated, margins: Margins, seed: int) -> Failures:
    """From plain draws alone: the `first` shape the surfaces, and the `rest` correct them."""
    rng = np.random.default_rng([seed, 1])
    plain = Mixture.centred(first.z.shape[1])
    guided = _estimate(_Guess(first, margins), plain, rest, rng)
    return min(by_counting(first.joined(rest)), guided, key=lambda found: found.width)


def from_aimed(plain: Evaluated, run: Run, margins: Margins, budget: int, seed: int) -> Failures:
    """Spends `budget` more runs."""
    rng = np.random.default_rng([seed, 1])
    scouts = round(SCOUTING_SHARE * budget)
    wide = run(Mixture.centred(plain.z.shape[1], WIDE).draw(scouts, rng))
    seen = plain.joined(wide)
    # A few odd rows can be fitted in many ways; more rows around them tell which is right.
    odd = Mixture.around(_INWARDS * _Guess(plain, margins).surprises(wide))
    scouting = Mixture.blend([(2, _Guess(seen, margins).aim(rng)), (1, odd)])
    seen = seen.joined(run(scouting.draw(scouts, rng)))
    guess = _Guess(seen, margins)
    aim = guess.aim(rng)
    last = run(aim.draw(budget - 2 * scouts, rng))
    found, sure = _estimate(guess, aim, last, rng), counted(plain.failed)
    value, low, high = found.rate
    if sure.low / _BAD_LUCK < high < sure.low:  # one plain draw in thousands does fail
        return found
    if not sure.low <= value <= sure.high:
        return by_counting(plain)
    return found._replace(rate=Estimate(value, max(low, sure.low), min(high, sure.high)))


class _Guess:
    """The least margin, in units of each margin's spread, as surfaces fitted to runs predict it."""

    def __init__(self, runs: Evaluated, margins: Margins) -> None:
        self.runs, self.margins = runs, margins
        self.surfaces = [_fit(runs.z, column) for column in self._columns(runs).T]
        spreads = np.ma.masked_invalid(self._margins(self._columns(runs))).std(axis=0)
        self.shows_every_failure = not (self._columns(runs)[:, -1] < 0).any()
        self.scales = np.ma.filled(spreads, 0) + _TINY

    def __call__(self, z: np.ndarray) -> np.ndarray:
        return self._least(self._predicted(z))

    def _predicted(self, z: np.ndarray) -> np.ndarray:
        return np.column_stack([surface(z) for surface in self.surfaces])

    def _columns(self, runs: Evaluated) -> np.ndarray:
        """The quantities, then one that is negative where a run failed with no margin to show."""
        is_shown = (self.margins(runs.quantities) < 0).any(axis=1)
        alive = np.where(is_shown, np.nan, np.where(runs.failed, -1.0, 1.0))
        return np.column_stack([runs.quantities, alive])

    def _margins(self, columns: np.ndarray) -> np.ndarray:
        return np.column_stack([self.margins(columns[:, :-1]), columns[:, -1]])

    def _least(self, columns: np.ndarray) -> np.ndarray:
        # So that a constant which lies right on its limit is far from failing.
        scaled = (self._margins(columns) + _FAR * _TINY) / self.scales
        return np.nan_to_num(scaled, nan=_FAR).clip(-_FAR, _FAR).min(axis=1)

    def doubt(self, runs: Evaluated) -> float:
        """The worst error in how far from failing these runs were."""
        return float(np.abs(self._errors(runs)).max())

    def surprises(self, runs: Evaluated) -> np.ndarray:
        """The draws that came nearest to failing, against what was predicted."""
        errors = self._errors(runs)
        worst = np.argsort(errors)[-_SURPRISES:]
        return runs.z[worst[errors[worst] > 1]]

    def _errors(self, runs: Evaluated) -> np.ndarray:
        found = np.where(runs.failed, 0, self._least(self._columns(runs)))
        return self(runs.z).clip(0) - found

    def aim(self, rng: np.random.Generator) -> Mixture:
        draws = self.runs.z.shape[1]
        parts = [(SAFETY_SHARE, Mixture.centred(draws, scale)) for scale in (1, WIDE)]
        if directions := [way for surface in self.surfaces for way in surface.directions]:
            aimed = aimed_at(self, orth(np.column_stack(directions)), rng)
            parts.append((1 - 2 * SAFETY_SHARE, aimed))
        return Mixture.blend(parts)

    def causes(self, z: np.ndarray) -> np.ndarray:
        return self.margins(self._predicted(z)[:, :-1]) < 0

    def failures(
        self, aim: Mixture, slack: float, rng: np.random.Generator
    ) -> tuple[Failures, Estimate]:
        """Of the surfaces, which cost nothing to run; and their rate, were they off by `slack`."""
        batches = (aim.draw(_CHEAP_ROWS, rng) for _ in range(_CHEAP_BATCHES))
        parts = [(self(z), aim.weights(z), self.causes(z)) for z in batches]
        margins, weights, causes = map(np.concatenate, zip(*parts, strict=True))
        least, rate, most = (total(weighted(margins < at, weights, 0)) for at in (-slack, 0, slack))
        own = Failures(rate, causes[margins < 0], weights[margins < 0] / len(weights))
        return own, Estimate(rate.value, least.low, most.high)


def _fit(z: np.ndarray, y: np.ndarray) -> Surface | Facets:
    z, y = z[np.isfinite(y)], y[np.isfinite(y)]
    surface = fit_surface(z, y)
    if not z.size or len(y) < LEAST_AIMED or np.var(y - surface(z)) <= _SMOOTH * y.var():
        return surface
    facets = fit_facets(z, y)
    is_better = np.var(y - facets(z)) < _FACETED * np.var(y - surface(z))
    return facets if is_better else surface


def _estimate(guess: _Guess, aim: Mixture, last: Evaluated, rng: np.random.Generator) -> Failures:
    """The surest of a weighted count of failures, the guess corrected where it proved wrong,
    and, if it never erred by much, the guess within twice its worst error.
    """
    weights, predicted = aim.weights(last.z), guess(last.z)
    doubt = guess.doubt(guess.runs.joined(last))
    # A failure that no run showed would weigh as much as the runs that might have failed.
    nearest = np.quantile(np.abs(predicted), 0.05, method="higher")
    unseen = weights[(predicted <= doubt) | (np.abs(predicted) <= nearest)].max()
    missed = weighted(last.failed & (predicted >= 0), weights, unseen)
    false = weighted(~last.failed & (predicted < 0), weights, unseen)
    guessed, bracket = guess.failures(aim, _SLACK * doubt + _LEAST_SLACK, rng)
    shares = weights / len(weights)
    corrected = Failures(
        total(guessed.rate, missed, false.negated()),
        np.vstack([guessed.causes, last.causes, guess.causes(last.z)]),
        np.concatenate([guessed.weights, shares, -shares]),
    )
    direct = Failures(total(weighted(last.failed, weights, unseen)), last.causes, shares)
    is_close = doubt < _CLOSE and bracket.value > 0 and guess.shows_every_failure
    bracketed = [guessed._replace(rate=bracket)] * is_close
    return min(direct, corrected, *bracketed, key=lambda found: found.width)

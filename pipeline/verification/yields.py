"""The share of random draws that pass at every corner."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.simulation.monte_carlo import Drawn, RowGiver, draw_seeds, simulate_draws
from pipeline.variation import failures
from pipeline.variation.failures import Evaluated, Failures
from pipeline.variation.intervals import Estimate
from pipeline.variation.plain import plain_draws
from pipeline.verification.specs import Spec
from sampling import Point


class Trial(NamedTuple):
    z: np.ndarray  # the plain draws
    drawn: list[Drawn]  # their rows at each corner
    yield_: Estimate
    by_spec: dict[str, float]  # the rate of failure, at any corner
    by_corner: list[float]  # and for any cause


def try_draws(
    source: RowGiver,
    points: Sequence[Point],
    specs: Sequence[Spec],
    rows: int,
    seed: int,
    is_for_yield: bool,
) -> Trial:
    """Simulates `rows` draws at each of `points`. Specs on statistics do not bear on a draw."""
    specs = [spec for spec in specs if not spec.statistics]
    draws = len(source.study.draws)
    sampler = _Sampler(source, points, seed)
    z = plain_draws(failures.plain_rows(rows, draws, is_for_yield) if specs else rows, draws, seed)
    drawn = sampler.simulate(z)
    judge = _Judge(specs, drawn)
    first = judge.runs(z, drawn)
    if len(z) == rows:
        found = failures.by_counting(first)
    elif failures.are_common(first):
        z, done = plain_draws(rows, draws, seed), len(z)
        more = sampler.simulate(z[done:])
        drawn = [old.joined(new) for old, new in zip(drawn, more, strict=True)]
        found = failures.from_plain(first, judge.runs(z[done:], more), judge.margins, seed)
    else:

        def run(aimed: np.ndarray) -> Evaluated:
            return judge.runs(aimed, sampler.simulate(aimed))

        found = failures.from_aimed(first, run, judge.margins, rows - len(z), seed)
    return Trial(z, drawn, found.rate.complement(), *judge.rates(found))


class _Sampler:
    def __init__(self, source: RowGiver, points: Sequence[Point], seed: int) -> None:
        self.source, self.points, self.seed, self.done = source, points, seed, 0

    def simulate(self, z: np.ndarray) -> list[Drawn]:
        seeds = draw_seeds(self.seed, self.done, len(z))
        self.done += len(z)
        return simulate_draws(self.source, self.points, z, seeds)


class _Judge:
    """Lays rows out as `Runs`. Each corner has the quantities that the specs name, then the
    checks' margins. Its margins are those of the specs and checks, then one for any other fault."""

    def __init__(self, specs: Sequence[Spec], drawn: Sequence[Drawn]) -> None:
        self.specs, self.corners = specs, len(drawn)
        self.names = list(dict.fromkeys(name for spec in specs for name in spec.margin.names))
        self.checks = list(dict.fromkeys(name for each in drawn for name in each.margins))

    def runs(self, z: np.ndarray, drawn: Sequence[Drawn]) -> Evaluated:
        quantities: list[np.ndarray] = []
        causes: list[np.ndarray] = []
        for each in drawn:
            quantities += [*map(each.column, self.names), *map(each.margin, self.checks)]
            values = {name: each.column(name) for name in self.names}
            causes += (~spec.holds_over(values) for spec in self.specs)
            causes += [*(each.margin(check) < 0 for check in self.checks), each.is_faulty]
        return Evaluated(z, np.reshape(quantities, (-1, len(z))).T, np.column_stack(causes))

    def margins(self, quantities: np.ndarray) -> np.ndarray:
        margins = []
        for corner in np.split(quantities.T, self.corners):
            values = dict(zip(self.names, corner, strict=False))
            margins += [spec.margin.over(values) for spec in self.specs]
            margins += [*corner[len(self.names) :], np.ones(len(quantities))]
        return np.column_stack(margins)

    def rates(self, found: Failures) -> tuple[dict[str, float], list[float]]:
        causes = found.causes.reshape(len(found.causes), self.corners, -1)
        by_spec = (found.weights @ causes.any(axis=1)).clip(0, 1).tolist()
        by_corner = (found.weights @ causes.any(axis=2)).clip(0, 1).tolist()
        return {spec.text: by_spec[i] for i, spec in enumerate(self.specs)}, by_corner

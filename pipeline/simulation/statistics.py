"""The values of sigma(), mean(), lowest() and highest(), and outputs that are made of them."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pipeline.simulation.corners import combinations, described
from pipeline.simulation.monte_carlo import BATCH, Drawn, at_draws, draw_seeds, numbers
from pipeline.simulation.simulations import DEFAULT_SEED, Simulations
from pipeline.spice.failure import Failure
from pipeline.study.measuring import Row
from pipeline.study.study import Study
from pipeline.text.statistics import OVER_CORNERS, OVER_DRAWS, Statistic, value_of
from pipeline.variation.plain import plain_draws
from sampling import Point

LEAST_WHOLE = 0.9  # of the draws must give a value, or the rest would not stand for them
LEAST_DRAWS, MOST_DRAWS, SPARE_DRAWS = 30, 100, 20  # for each row of a dataset, by default

Values = dict[str, float]


def add_statistics(
    statistics: Sequence[Statistic],
    corners: Sequence[Values],
    z: np.ndarray,
    drawn: Sequence[Drawn],
) -> None:
    """Add each statistic to each corner's values; NaN where there is none.

    Inner statistics come first. `drawn` is empty, or has each corner's rows for the draws `z`.
    """
    for statistic in {statistic.name: statistic for statistic in statistics}.values():
        if statistic.kind in OVER_CORNERS:
            found = np.array([value_of(statistic.of, values) for values in corners])
            results = [found.min() if statistic.kind == "lowest" else found.max()] * len(corners)
        else:
            results = [_over_draws(statistic, z, each) for each in drawn] or [np.nan] * len(corners)
        for values, result in zip(corners, results, strict=True):
            values[statistic.name] = float(result)


def _over_draws(statistic: Statistic, z: np.ndarray, drawn: Drawn) -> float:
    names = statistic.of.names
    rows = zip(*map(drawn.column, names), strict=True)
    y = np.array([statistic.of(dict(zip(names, row, strict=True))) for row in rows])
    if np.isfinite(y).mean() < LEAST_WHOLE:
        return np.nan
    from pipeline.variation.spread import spread_of  # SciPy would delay every `generate`

    spread = spread_of(z, y)
    return spread.sigma if statistic.kind == "sigma" else spread.mean


def with_widths(design: Point, row: Row, study: Study) -> Point:
    """The design with the widths that its nominal `row` was given, so that no corner moves them."""
    return {**design, **{name: row.values[name] for name in study.widths if name in row.values}}


class StatisticalSimulations(Simulations):
    """Gives a study's statistical outputs too, each row from runs at its corners and draws.

    Every row has the same draws, so what error remains changes smoothly from design to design.
    """

    def each(
        self, points: Iterable[Point], seeds: Sequence[int] | None = None
    ) -> Iterator[tuple[int, Row]]:
        if not self.study.statistical:
            yield from super().each(points, seeds)
            return
        numbered = enumerate(points)
        size = 1  # so that the first rows show soon, and a hopeless study stops early
        while batch := dict(itertools.islice(numbered, size)):
            yield from zip(batch, self._whole(list(batch.values())), strict=True)
            size = min(2 * size, max(BATCH // len(self._plan.seeds), 1))

    def attempt(self, point: Point, seed: int = DEFAULT_SEED, reuse: bool = True) -> Row:
        row = super().attempt(point, seed, reuse)
        return self._whole([point])[0] if self.study.statistical and not row.failure else row

    @functools.cached_property
    def _plan(self) -> "_Plan":
        return _Plan(self.study)

    def _plain(self, points: Sequence[Point], seeds: Sequence[int] | None = None) -> list[Row]:
        found = dict(super().each(points, seeds))
        return [found[index] for index in range(len(found))]

    def _whole(self, designs: Sequence[Point]) -> list[Row]:
        nominal, plan = self._plain(designs), self._plan
        alive = [
            with_widths(design, row, self.study)
            for design, row in zip(designs, nominal, strict=True)
            if not row.failure
        ]
        points = [point for design in alive for point in plan.points(design)]
        more = iter(self._plain(points, plan.seeds * len(alive)))
        return [row if row.failure else plan.completed(row, more) for row in nominal]


class _Plan:
    """The runs that one design needs beside its nominal one."""

    def __init__(self, study: Study) -> None:
        self.study = study
        outer = [s for formula in study.statistical.values() for s in formula.statistics]
        self.across = [s for s in outer if s.kind in OVER_CORNERS]
        self.own = [s for s in outer if s.kind in OVER_DRAWS]
        self.inner = [inner for s in self.across for inner in s.of.statistics]
        self.corners = combinations(study.corners) if self.across else []
        self.z = plain_draws(study.mc or _default_rows(study), len(study.draws), seed=0)
        self.drawn_at = [*self.corners * bool(self.inner), *[{}] * bool(self.own)]
        self.seeds = [DEFAULT_SEED] * len(self.corners)
        self.seeds += draw_seeds(0, 0, len(self.z)) * len(self.drawn_at)

    def points(self, design: Point) -> Iterator[Point]:
        yield from ({**design, **corner} for corner in self.corners)
        for corner in self.drawn_at:
            yield from at_draws(self.study, {**design, **corner}, self.z)

    def completed(self, nominal: Row, more: Iterator[Row]) -> Row:
        """Takes the rows of `points` from `more`."""
        rows = list(itertools.islice(more, len(self.seeds)))
        starts = range(len(self.corners), len(rows), len(self.z))
        drawn = [Drawn.of(rows[start : start + len(self.z)]) for start in starts]
        values, corners = numbers(nominal), [numbers(row) for row in rows[: len(self.corners)]]
        add_statistics(self.own, [values], self.z, drawn[-1:])
        add_statistics([*self.inner, *self.across], corners, self.z, drawn[: len(corners)])
        values |= {statistic.name: corners[0][statistic.name] for statistic in self.across}
        values |= {name: value_of(f, values) for name, f in self.study.statistical.items()}
        found = {name: value for name, value in values.items() if math.isfinite(value)}
        missing = [name for name in self.study.outputs if name.lower() not in found]
        return replace(
            nominal,
            outputs={
                name: found[name.lower()] for name in self.study.outputs if name not in missing
            },
            failures={name: nominal.failures.get(name) or self._why(rows) for name in missing},
            values=found,
        )

    def _why(self, rows: Sequence[Row]) -> Failure:
        places = [f"at {described(corner)}" for corner in self.corners]
        places += ["in the draws"] * (len(rows) - len(places))
        faults = [(place, row) for place, row in zip(places, rows, strict=True) if row.reason]
        for place, row in sorted(faults, key=lambda fault: bool(fault[1].margins)):
            return Failure("measurement", f"{place}: {row.reason}")
        return Failure("measurement", "its formula is not a finite number")


def _default_rows(study: Study) -> int:
    if study.is_random:
        return MOST_DRAWS
    return min(max(len(study.draws) + SPARE_DRAWS, LEAST_DRAWS), MOST_DRAWS)

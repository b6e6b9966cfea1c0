"""Putting one design through its corners and random draws, and judging it by its specs."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from pipeline.simulation.monte_carlo import Drawn, RowGiver, numbers
from pipeline.simulation.statistics import add_statistics, with_widths
from pipeline.study.measuring import Row
from pipeline.study.study import Study
from pipeline.text.statistics import value_of
from pipeline.text.wording import count
from pipeline.variation.spread import looks_normal, spread_of
from pipeline.verification.result import Corner, Distribution, MonteCarlo, SpecVerdict, Verified
from pipeline.verification.specs import Spec
from pipeline.verification.yields import Trial, try_draws
from sampling import Point

_ROUNDING = 1e-12  # of a value: a spread no greater is the simulator's own


@threadpool_limits.wrap(limits=1)  # the matrices are small, and the cores are the simulator's
def sign_off(
    source: RowGiver,
    design: Point,
    corners: Sequence[Point],
    specs: Sequence[Spec],
    mc: int = 0,
    seed: int = 0,
    least_yield: float | None = None,
) -> Verified:
    """Runs `mc` simulations at each corner, of which the first is nominal; with no `mc`, that one.

    A study with `[widths]` takes one more, to derive them.
    """
    study, built = source.study, as_built(source, design)
    points = [{**built, **corner} for corner in corners]
    rows = source.rows(points)
    trial = try_draws(source, points, specs, mc - 1, seed, bool(least_yield)) if mc > 1 else None
    values = _values(study, rows, specs, trial)
    units = output_units(study, rows)
    judged = [
        _corner(corner, row, found, specs, units)
        for corner, row, found in zip(corners, rows, values, strict=True)
    ]
    return Verified(
        study=study.name,
        design=dict(built),
        corners=judged,
        specs=[_worst(spec, values, units) for spec in specs],
        units=units,
        simulations=len(corners) * max(mc, 1) + (built is not design),
        monte_carlo=trial and _monte_carlo(study, trial, units, mc, seed),
        least_yield=least_yield,
    )


def as_built(source: RowGiver, design: Point) -> Point:
    """A design is built once, so widths that the study derives are those of the nominal corner."""
    if set(source.study.widths) <= set(design):
        return design
    return with_widths(design, source.rows([design])[0], source.study)


def output_units(study: Study, rows: Sequence[Row]) -> dict[str, str]:
    return study.outputs or {
        name: study.result_unit(name) for row in rows for name in (*row.outputs, *row.failures)
    }


def _values(
    study: Study, rows: Sequence[Row], specs: Sequence[Spec], trial: Trial | None
) -> list[dict[str, float]]:
    corners = [numbers(row) for row in rows]
    formulas = [*(spec.margin for spec in specs), *study.statistical.values()]
    statistics = [statistic for formula in formulas for statistic in formula.every_statistic()]
    add_statistics(statistics, corners, *(trial[:2] if trial else (np.empty(0), [])))
    for values in corners:
        values |= {name: value_of(formula, values) for name, formula in study.statistical.items()}
    return corners


def _corner(
    corner: Point, row: Row, values: Mapping[str, float], specs: Sequence[Spec], units: Mapping
) -> Corner:
    simulated = {name: _finite(values.get(name.lower(), math.nan)) for name in units}
    faults = [row.failure.reason] if row.failure else []
    faults += (f"{name}: {failure.reason}" for name, failure in row.failures.items())
    return Corner(
        conditions=dict(corner),
        simulated={name: value for name, value in simulated.items() if value is not None},
        values=[_finite(value_of(spec.subject, values)) for spec in specs],
        missed=[spec.text for spec in specs if not spec.holds(values)],
        faults=faults,
    )


def _worst(spec: Spec, corners: Sequence[Mapping[str, float]], units: Mapping) -> SpecVerdict:
    """A corner with no value is the worst."""
    margins = np.array([value_of(spec.margin, values) for values in corners])
    worst = int(margins.argmin())
    bound = spec.low if spec.subject is spec.high else spec.high
    return SpecVerdict(
        spec=spec.text,
        subject=spec.subject.text,
        unit=spec.unit(units),
        limit=None if bound.names else _finite(bound({})),
        value=_finite(value_of(spec.subject, corners[worst])),
        margin=_finite(margins[worst]),
        corner=worst,
        met=all(map(spec.holds, corners)),
    )


def _monte_carlo(study: Study, trial: Trial, units: Mapping, mc: int, seed: int) -> MonteCarlo:
    names = [name for name in units if name.lower() not in study.statistical]
    found = [{name: _distribution(study, trial.z, d, name) for name in names} for d in trial.drawn]
    reasons = sum((drawn.reasons for drawn in trial.drawn), Counter())
    return MonteCarlo(
        runs=mc,
        plain=len(trial.z),
        draws=len(study.draws),
        seed=seed,
        is_seeded=study.is_random,
        yield_=trial.yield_,
        by_spec=trial.by_spec,
        by_corner=trial.by_corner,
        outputs=[{name: each for name, each in corner.items() if each} for corner in found],
        faults=[
            f"{count(number, 'plain run')} " + (f"gave no {name}" if name else f"failed ({kind})")
            for (kind, name), number in reasons.most_common()
        ],
    )


def _distribution(study: Study, z: np.ndarray, drawn: Drawn, name: str) -> Distribution | None:
    y = drawn.column(name.lower())
    samples = y[np.isfinite(y)]
    if len(samples) < 2:
        return None
    if np.ptp(samples) <= _ROUNDING * np.abs(samples).max():
        return Distribution(float(samples[0]), 0.0, True, {}, samples)
    spread = spread_of(z, y)
    shares: dict[str, float] = defaultdict(float)
    for draw, share in zip(study.draws, spread.shares.tolist(), strict=True):
        shares[draw.device] += share
    ranked = dict(sorted(shares.items(), key=lambda item: -item[1]))
    return Distribution(spread.mean, spread.sigma, looks_normal(y), ranked, samples)


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None

"""A search's best finding, as a result."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from pipeline.simulation.corners import described
from pipeline.simulation.staleness import source_digests
from pipeline.sizing.audit import Audited
from pipeline.sizing.brief import Brief
from pipeline.sizing.cube import Design
from pipeline.sizing.exam import built_design
from pipeline.sizing.prices import Prices, limits_of, prices_at
from pipeline.sizing.result import CornerResult, Sized, SpecResult
from pipeline.sizing.search import Search
from pipeline.sizing.starts import typical_corner
from pipeline.sizing.surrogate import Surrogate, Tuning
from pipeline.store.models import SavedModels
from pipeline.text.statistics import value_of
from pipeline.text.wording import count
from pipeline.verification.specs import Spec
from sampling import Point

Values = dict[int, dict[str, Any]]  # at each corner that was simulated, by its index
_NEIGHBOURS = 60


def gather(
    search: Search,
    best: Audited,
    units: dict[str, str],
    models: SavedModels | None,
) -> Sized:
    brief, study, runs = search.brief, search.brief.study, best.exam.runs
    values = {c.corner: found for c, found in best.exam.values(best.design).items() if not c.draws}
    design = _spelt_design(brief, best.design)
    corners = {index: _corner(brief, index, found, units) for index, found in values.items()}
    typical = min(corners, key=lambda index: index != typical_corner(study, brief.corners))
    every_unit = dict.fromkeys(design, "") | {
        v.name: v.unit for v in brief.study.variables if v.name in design
    }
    every_unit |= units
    prices = prices_at(search.ledger, best.design) if search.ledger else Prices({}, [])
    goal, verified = brief.goals.objective, best.verified
    unit_of = {name.lower(): unit for name, unit in every_unit.items()}
    return Sized(
        name=study.name,
        source={"study": study.source, "vary": list(study.vary)},
        met=best.is_met,
        confirmed=_coverage(best, len(corners)),
        design=design,
        simulated=corners[typical].simulated,
        simulated_at=corners[typical].conditions,
        predicted=_predicted(models, {**design, **brief.corners[typical]}),
        corrected=_corrected(search, best, units),
        specs=[_spec(best, spec, values, prices, every_unit) for spec in brief.goals.specs],
        goal=goal and goal.text,
        objective=_finite(objective_of(best)),
        objective_unit=unit_of.get(goal.formula.text.lower(), "") if goal else "",
        parameters=_parameters(brief, design, values[typical]),
        limits=limits_of(brief.cube, best.design),
        binding_checks=[brief.check_name(term) for term in prices.checks],
        corners=list(corners.values()),
        sigma={
            name: sigma for name, sigma in (verified.sigma if verified else {}).items() if sigma > 0
        },
        yield_=verified.yield_._asdict() if verified and verified.yield_ else None,
        conflict=[],
        faults=_faults(best, len(corners)),
        simulations=runs.simulated,
        stored=runs.stored,
        settled=search.is_settled,
        interrupted=False,
        progress=search.progress,
        units=every_unit,
        digests=source_digests(study),
        decks=_decks(best, design, typical) if corners[typical].simulated else {},
    )


def _spelt_design(brief: Brief, design: Design) -> dict[str, Any]:
    """In the user's spelling, with the numbers that are held."""
    chosen, study = design | brief.fixed, brief.study
    held = {n: v[0] for n, v in study.corners.items() if len(v) == 1 and not isinstance(v[0], str)}
    return {n: chosen[n.lower()] for n in study.variables.names if n.lower() in chosen} | held


def _decks(best: Audited, design: Point, corner: int) -> dict[str, str]:
    """At the deck's own conditions; where it has none, at this corner's."""
    brief, study = best.exam.brief, best.exam.brief.study
    own = {name.lower() for name in study.defaults} | set(study.texts)
    needed = {name: v for name, v in brief.corners[corner].items() if name.lower() not in own}
    built = built_design(brief, best.exam.runs, best.design)
    return best.exam.runs.decks({**built, **design, **needed})


def objective_of(finding: Audited) -> float:
    objective = finding.exam.brief.goals.objective
    return objective.sign * finding.rank[1] if objective else math.nan


def _parameters(brief: Brief, design: Point, values: Mapping[str, Any]) -> dict[str, float]:
    """Those that the study derives too, but no corner's."""
    decks = [bench.deck for bench in brief.study.benches]
    names = {
        slot.name for d in decks for slot in d.slots if d.circuit[slot.line].keyword == ".param"
    }
    names -= {name.lower() for name in brief.corners[0] if name not in design}
    return {name: value for name, value in values.items() if name in names}


def _corner(
    brief: Brief, index: int, values: Mapping[str, Any], units: Mapping[str, str]
) -> CornerResult:
    simulated = {name: values[name.lower()] for name in units if name.lower() in values}
    terms = [term for term in brief.terms if term.spec is None]
    met = all(np.subtract(*term.sides(values)) >= 0 for term in terms)
    met = met and all(spec.holds(values) for spec in brief.goals.specs)
    return CornerResult(dict(brief.corners[index]), simulated, bool(met))


def _spec(
    best: Audited, spec: Spec, values: Values, prices: Prices, units: Mapping[str, str]
) -> SpecResult:
    """A statistic of the draws is as the confirmation measured it, if there was one."""
    brief = best.exam.brief
    margins = {index: value_of(spec.margin, found) for index, found in values.items()}
    worst = min(margins, key=lambda index: np.nan_to_num(margins[index], nan=-np.inf))
    value, met = (
        _finite(value_of(spec.subject, values[worst])),
        all(map(spec.holds, values.values())),
    )
    if best.verified and spec.statistics:
        measured = best.verified.specs[brief.goals.specs.index(spec)]
        value, met = measured.value, measured.met
    corner = dict(brief.corners[worst]) if len(set(margins.values())) > 1 else {}
    cost = prices.specs.get(spec) if best.is_met and brief.goals.objective else None
    binds = spec in prices.specs and (cost is not None or not best.is_met)
    return SpecResult(spec.text, value, spec.unit(units), met, corner, binds, cost)


def _coverage(best: Audited, corners: int) -> str:
    brief = best.exam.brief
    where = f"at all {corners:,} corners" if corners > 1 else "at the deck's own conditions"
    if len(brief.corners) == 1 and brief.corners[0]:
        where = "at " + described(brief.corners[0])
    if verified := best.verified:
        runs = count(verified.simulations, "fresh run")
        drawn = len(verified.corners)
        some = f" at the {drawn} worst" if drawn > 1 else " at the worst"
        some *= corners > drawn
        return f"{where}, and over random draws in {runs}{some}"
    if brief.study.is_random:
        return f"{where}, for one random draw"
    return f"{where}, with no random variation" if brief.study.draws else where


def _faults(best: Audited, corners: int) -> list[str]:
    brief, exam, faults = best.exam.brief, best.exam, []
    for condition, row in zip(
        exam.simulated, exam.runs.rows(exam.points(best.design)), strict=True
    ):
        if row.reason and not condition.draws:
            corner = brief.corners[condition.corner]
            faults.append(f"{described(corner)}: {row.reason}" if corner else row.reason)
    if corners < len(brief.corners):
        faults.append(f"{count(len(brief.corners) - corners, 'corner')} not simulated")
    if brief.needs_draws and not best.is_met:
        least = brief.goals.least_yield
        what = f"a yield of {100 * least:g} %" if least else "the statistics"
        faults.append(f"{what}, which fresh draws have not confirmed")
    return faults


def _predicted(models: SavedModels | None, point: Mapping[str, Any]) -> dict[str, float]:
    """By each saved equation whose inputs the design gives."""
    columns = {name: np.array([value]) for name, value in point.items()}
    found = {}
    for name, model in (models.select() if models else {}).items():
        if set(model.used_inputs) <= columns.keys():
            with warnings.catch_warnings(action="ignore"):
                found[name] = float(model.predict(columns)[0])
    return {name: value for name, value in found.items() if math.isfinite(value)}


def _corrected(search: Search, best: Audited, units: Mapping[str, str]) -> dict[str, float]:
    """What local models of the earlier designs give, for the outputs that the goals name."""
    brief, ledger, runs = search.brief, search.ledger, best.exam.runs
    assert ledger
    corner = typical_corner(brief.study, brief.corners)
    earlier = ledger.designs[: ledger.designs.index(best.design)]
    earlier = [d for d in earlier if runs.has(brief.point(d, corner))]
    names = [name for name in units if name.lower() in brief.goals.names]
    if not earlier or not names:
        return {}
    offsets = np.array([brief.cube.position(d) for d in earlier]) - brief.cube.position(best.design)
    near = np.argsort((offsets**2).sum(axis=1))[:_NEIGHBOURS]
    rows = runs.rows([brief.point(earlier[index], corner) for index in near])
    Y = np.array([[row.values.get(name.lower(), np.nan) for row in rows] for name in names])
    logs = np.tile(Tuning.untrained(offsets.shape[1]).logs, (len(names), 1))
    means = Surrogate(offsets[near], Y, np.zeros(Y.shape, bool), logs).at(0 * offsets[0])[0]
    return {n: m for n, m, y in zip(names, means.tolist(), Y, strict=True) if np.isfinite(y).any()}


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None

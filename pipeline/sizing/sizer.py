"""From a generated folder and specs to a sized design."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from caffeine.model import Model
from pipeline.errors import UserError
from pipeline.simulation.generation import check_timeout
from pipeline.simulation.journal import JOURNAL_FILE, in_order, read_journal
from pipeline.simulation.simulator import Simulator
from pipeline.size import DEFAULT_SIMULATIONS
from pipeline.sizing.goals import Goals, read_goals
from pipeline.sizing.knowledge import Knowledge, as_trend
from pipeline.sizing.result import Sized, SpecResult, prepare_output
from pipeline.sizing.search import Search
from pipeline.sizing.space import Space
from pipeline.sizing.trials import Probe, Trial
from pipeline.sizing.yardstick import Yardstick
from pipeline.store.dataset import Dataset, read_dataset
from pipeline.store.files import MODELS_FILE
from pipeline.store.models import SavedModels, read_models
from pipeline.study.load import load_generated_study
from pipeline.text.wording import listing, quantity
from pipeline.verification.specs import value_of

MAX_SIMULATIONS = 1000
MOST_ROWS = 500  # of the dataset, for the corrections
MOST_ROWS_SEEN = 5000
FEWEST_ROWS = 2

log = logging.getLogger(__name__)


def size_design(
    folder: Path,
    require: Sequence[str] = (),
    minimize: str | None = None,
    maximize: str | None = None,
    *,
    out: Path | None = None,
    models: SavedModels | None = None,
    simulations: int = DEFAULT_SIMULATIONS,
    timeout: float | None = None,
    allow_shell: bool = False,
) -> Sized:
    """After Ctrl-C, the best design so far is written and returned, marked as interrupted."""
    if not 1 <= simulations <= MAX_SIMULATIONS:
        raise UserError(f"--simulations must be from 1 to {MAX_SIMULATIONS:,}")
    if timeout is not None:
        check_timeout(timeout)
    dataset = read_dataset(folder)
    outputs = [output.name for output in dataset.outputs]
    inputs = [item.name for item in dataset.inputs]
    goals = read_goals(require, minimize, maximize, inputs + outputs, inputs)
    study = load_generated_study(folder, allow_shell)
    if out:
        prepare_output(out)
    space = Space({name: variable.range for name, variable in study.variables.items()})
    probe = Probe(study, outputs, timeout)
    needed = [name for name in outputs if name.lower() in goals.names]
    with Simulator(probe.study, jobs=1) as simulator:
        simulator.start(1)
        rows = _dataset_rows(folder, probe, needed)
        equations = _equations(folder, models, space, needed)
        yardstick = Yardstick(goals, list(probe.margins), rows)
        with threadpool_limits(1):  # the matrices are small, and the result is then repeatable
            rows = _most_telling(rows, yardstick)
            used = {name.lower(): equations[name.lower()] for name in needed}
            search = Search(Knowledge(space, used, probe.margins, rows), yardstick, rows)
            interrupted = _run(search, yardstick, simulator, probe, simulations)
            sized = _result(dataset, search, yardstick, equations, space, simulator, interrupted)
    if out:
        sized.save(out)
    return sized


def _dataset_rows(folder: Path, probe: Probe, needed: list[str]) -> list[Trial]:
    plan, samples = read_journal(folder)
    if plan is None or not samples or plan.digest != probe.study.digest:
        raise UserError(f"{folder / JOURNAL_FILE} is missing or of another study; generate again")
    rows = [
        probe.recorded(sample.point, sample.result)._replace(source=sample.part)
        for sample in in_order(samples.values())[:: math.ceil(len(samples) / MOST_ROWS_SEEN)]
    ]
    for name in needed:
        if sum(name.lower() in row.values for row in rows) < FEWEST_ROWS:
            raise UserError(f"{folder} has too few values of {name} to size with; see failures.csv")
    return rows


def _most_telling(rows: list[Trial], yardstick: Yardstick) -> list[Trial]:
    """Of a large dataset, the best rows, and the first for a view of the whole."""
    if len(rows) <= MOST_ROWS:
        return rows
    first, others = rows[: MOST_ROWS // 2], rows[MOST_ROWS // 2 :]
    return first + sorted(others, key=yardstick.merit)[: MOST_ROWS // 2]


def _equations(
    folder: Path, saved: SavedModels | None, space: Space, needed: list[str]
) -> dict[str, Model]:
    """By lower-case name: the saved equations in the designables, and any that had to be found."""
    if saved is None and (folder / MODELS_FILE).exists():
        saved = read_models(folder)
    found = {}
    if saved and all(item.name.lower() in space.names for item in saved.inputs):
        found = saved.select()
    if missing := [name for name in needed if name not in found]:
        from pipeline.modelling.loading import load_task
        from pipeline.store.origin import Selection
        from pipeline.workflows.modelling import model_task

        log.info("finding equations for %s; `model %s` would keep them", listing(missing), folder)
        results = model_task(load_task(folder, Selection(targets=missing)), baselines=False)
        if results.interrupted:
            raise KeyboardInterrupt
        found |= results.models.select()
    return {name.lower(): model for name, model in found.items()}


def _run(
    search: Search, yardstick: Yardstick, simulator: Simulator, probe: Probe, budget: int
) -> bool:
    """Whether it was interrupted."""
    steps = search.run(lambda point: probe.trial(point, simulator.simulate(point)), budget)
    try:
        for number, step in enumerate(steps, 1):
            log.info("simulation %d: %s", number, _progress(step.trial, yardstick.goals))
    except KeyboardInterrupt:
        if not search.steps:
            raise
        return True
    return False


def _progress(trial: Trial, goals: Goals) -> str:
    missed = [spec.text for spec in goals.specs if not spec.holds(trial.values)]
    text = trial.fault or (f"misses {listing(missed)}" if missed else "meets the specs")
    if goals.objective and math.isfinite(cost := value_of(goals.objective.formula, trial.values)):
        return f"{goals.objective.formula.text} = {quantity(cost, digits=5)}, {text}"
    return text


def _result(
    dataset: Dataset,
    search: Search,
    yardstick: Yardstick,
    equations: dict[str, Model],
    space: Space,
    simulator: Simulator,
    interrupted: bool,
) -> Sized:
    (trial, corrected), (specs, objective) = search.best, yardstick.goals
    outputs, met = [output.name for output in dataset.outputs], yardstick.meets(trial)
    design = {item.name: trial.values[item.name.lower()] for item in dataset.inputs}
    position = space.positions([trial.values])
    predicted = {name: as_trend(model, space)(position)[0] for name, model in equations.items()}
    units = {item.name: item.unit for item in dataset.inputs}
    units |= {output.name: output.unit for output in dataset.outputs}
    unit_of = {name.lower(): unit for name, unit in units.items()}

    def spelt(values: dict[str, float]) -> dict[str, float]:
        found = {name: _finite(values.get(name.lower(), math.nan)) for name in outputs}
        return {name: value for name, value in found.items() if value is not None}

    return Sized(
        met=met,
        design=design,
        simulated=spelt(trial.values),
        predicted=spelt(predicted),
        corrected=spelt(corrected),
        specs=[
            SpecResult(
                spec.text,
                _finite(value_of(spec.subject, trial.values)),
                unit_of.get(spec.subject.text.lower(), ""),
                spec.holds(trial.values),
            )
            for spec in specs
        ],
        goal=objective.text if objective else None,
        objective=_finite(value_of(objective.formula, trial.values)) if objective else None,
        conflict=[spec.text for spec in search.conflict],
        faults=[trial.fault] * bool(trial.fault) + [f"{n}: {why}" for n, why in trial.gaps.items()],
        simulations=len(search.steps),
        interrupted=interrupted,
        units=units,
        decks=simulator.decks(design) if spelt(trial.values) else {},
    )


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None

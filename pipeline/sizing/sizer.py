"""From a study and specs to a sized design."""

import contextlib
import logging
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from pipeline.errors import UserError
from pipeline.simulation.simulations import Simulations
from pipeline.sizing.brief import Brief
from pipeline.sizing.conflict import least_conflict
from pipeline.sizing.gathering import gather, objective_of
from pipeline.sizing.request import Request, is_generated, read_brief, read_study
from pipeline.sizing.result import Sized, prepare_output
from pipeline.sizing.runs import Runs
from pipeline.sizing.search import Options, Search
from pipeline.sizing.starts import table_rows
from pipeline.sizing.tradeoff import Sweep, Tradeoff, TradeoffPoint, read_sweep, tradeoff_of
from pipeline.store.files import MODELS_FILE
from pipeline.store.models import SavedModels, read_models
from pipeline.text.wording import count
from pipeline.verification.specs import Spec

SIMULATIONS, SIMULATIONS_WITH_DRAWS, MAX_SIMULATIONS = 1000, 3000, 100_000
SWEEP_SHARE = 0.25  # of the default budget, more for each point of a sweep
MAX_VARIABLES, MAX_BATCH = 100, 1000
HEARTBEAT = 2.0  # seconds

log = logging.getLogger(__name__)


def size_design(
    source: str | Path,
    request: Request,
    *,
    vary: Sequence[str] = (),
    corners: Sequence[str] = (),
    sweep: str | None = None,
    out: Path | None = None,
    models: SavedModels | None = None,
    simulations: int | None = None,
    seed: int = 0,
    batch: int | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    allow_shell: bool = False,
) -> Sized:
    """After Ctrl-C, the best design so far is written and returned, marked as interrupted."""
    _refuse_bad_numbers(simulations, seed, batch)
    bounds = read_sweep(sweep) if sweep else None
    study = read_study(source, vary, corners, allow_shell)
    if len(study.variables) > MAX_VARIABLES:
        raise UserError(f"at most {MAX_VARIABLES} variables can be sized")
    if out:
        prepare_output(out)
    folder = _store_folder(source, out)
    if folder and not models and is_generated(source) and (folder / MODELS_FILE).exists():
        models = read_models(folder)
    store = Simulations(study, folder, jobs, scheduler, timeout, may_idle=request.unnamed(study))
    # The matrices are small, and with one thread the result is repeatable.
    with store, threadpool_limits(1):
        runs = Runs(store, simulations or MAX_SIMULATIONS)
        if is_generated(source) and not runs.stored:
            runs.hints = table_rows(Path(source))
        brief, units = read_brief(request, runs)
        runs.budget = simulations or _default_budget(brief, bounds)
        sized = _sized(brief, runs, Options(seed, batch), bounds, units, models)
        if out:
            sized.save(out)
    return sized


def _sized(
    brief: Brief,
    runs: Runs,
    options: Options,
    sweep: Sweep | None,
    units: dict[str, str],
    models: SavedModels | None,
) -> Sized:
    swept = _swept_briefs(brief, sweep, list(units)) if sweep else []
    options = options._replace(restarts=0) if swept else options
    with runs.share(2 / (2 + len(swept))):
        search = Search(brief, runs, options)
        interrupted = _run(search, runs)
    if not (best := search.best):
        raise KeyboardInterrupt if interrupted else UserError("--simulations is too few to start")
    sized = gather(search, best, units, models)
    try:
        if not interrupted and sweep:
            sized = replace(sized, tradeoff=_tradeoff(sweep, swept, runs, options, units))
        if not interrupted and search.is_settled and not best.passes:
            sized = replace(sized, conflict=_conflict(brief, runs, options, sized))
    except KeyboardInterrupt:
        interrupted = True
    return replace(sized, simulations=runs.simulated, interrupted=interrupted)


def _conflict(brief: Brief, runs: Runs, options: Options, nearest: Sized) -> list[str]:
    pairs = zip(brief.goals.specs, nearest.specs, strict=True)
    suspects = [spec for spec, found in pairs if found.binds or not found.met or spec.is_fixed]
    with _heartbeat(runs, None):
        return [spec.text for spec in least_conflict(brief, runs, options, suspects)]


def _store_folder(source: str | Path, out: Path | None) -> Path | None:
    if is_generated(source):
        return Path(source)
    return out and (out.parent if is_generated(out.parent) else out.with_name(f"{out.stem}_runs"))


def _refuse_bad_numbers(simulations: int | None, seed: int, batch: int | None) -> None:
    if simulations is not None and not 1 <= simulations <= MAX_SIMULATIONS:
        raise UserError(f"--simulations must be from 1 to {MAX_SIMULATIONS:,}")
    if batch is not None and not 1 <= batch <= MAX_BATCH:
        raise UserError(f"--batch must be from 1 to {MAX_BATCH:,}")
    if seed < 0:
        raise UserError("--seed cannot be negative")


def _default_budget(brief: Brief, sweep: Sweep | None) -> int:
    """More where the corners are very many."""
    budget = SIMULATIONS_WITH_DRAWS if brief.needs_draws else SIMULATIONS
    budget = max(budget, 10 * len(brief.corners))
    return round(budget * (1 + SWEEP_SHARE * len(sweep.bounds if sweep else ())))


def _run(search: Search, runs: Runs) -> bool:
    """Whether it was interrupted."""
    try:
        with _heartbeat(runs, search):
            search.run()
    except KeyboardInterrupt:
        return True
    return False


@contextlib.contextmanager
def _heartbeat(runs: Runs, search: Search | None) -> Iterator[None]:
    """Reports from a thread, since one simulation may take minutes."""

    def report() -> None:
        while not is_over.wait(HEARTBEAT):
            status = search.status if search else "looking for the specs that conflict"
            log.info("%s: %s", count(runs.simulated, "simulation"), status)

    is_over = threading.Event()
    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def _swept_briefs(brief: Brief, sweep: Sweep, outputs: list[str]) -> list[Brief]:
    """The swept spec takes the place of one that bounds the same quantity from the same side."""
    if not brief.goals.objective:
        raise UserError("--sweep needs an objective: --minimize or --maximize")

    def side(spec: Spec) -> tuple[str, bool]:
        return "".join(spec.subject.text.lower().split()), spec.subject is spec.high

    briefs = []
    for bound in sweep.bounds:
        (spec,) = Request([sweep.spec(bound)]).goals(brief.study, outputs).specs
        kept = [other for other in brief.goals.specs if side(other) != side(spec)]
        briefs.append(brief.with_goals(brief.goals._replace(specs=[*kept, spec])))
    return briefs


def _tradeoff(
    sweep: Sweep, briefs: list[Brief], runs: Runs, options: Options, units: dict[str, str]
) -> Tradeoff:
    points = []
    for index, (bound, brief) in enumerate(zip(sweep.bounds, briefs, strict=True)):
        with runs.share(1 / (len(briefs) - index)):
            search = Search(brief, runs, options)
            if _run(search, runs):
                raise KeyboardInterrupt
        best = search.best
        objective = objective_of(best) if best and best.is_met else None
        log.info("%s: %s", sweep.spec(bound), search.status)
        design = best.design | brief.fixed if best else {}
        points.append(TradeoffPoint(bound, objective is not None, objective, design))
    goals = briefs[0].goals
    assert goals.objective
    return tradeoff_of(sweep, goals.specs[-1].unit(units), points, goals.objective.sign)

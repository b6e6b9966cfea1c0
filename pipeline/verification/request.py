"""From what `verify` was asked to a sign-off, and its files."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rich.progress import Progress

from pipeline.errors import UserError
from pipeline.simulation.corners import combinations
from pipeline.simulation.monte_carlo import MAX_MC, numbers
from pipeline.simulation.progress import progress_bar
from pipeline.simulation.simulations import Simulations
from pipeline.simulation.staleness import warn_if_stale
from pipeline.store.dataset import DATASET_FILE, read_dataset
from pipeline.store.designs import read_design, read_design_corners, read_design_specs, source_of
from pipeline.study.load import load_study
from pipeline.study.measuring import Row
from pipeline.study.schema import read_corner
from pipeline.study.study import Study
from pipeline.text.statistics import OVER_DRAWS
from pipeline.variation.failures import LEAST_PLAIN
from pipeline.verification.files import refuse_other_files, save
from pipeline.verification.result import Verified
from pipeline.verification.signoff import as_built, output_units, sign_off
from pipeline.verification.specs import Spec, read_specs
from sampling import Point, Value

LEAST_MC = 3
NO_DRAWS = (
    "the deck has no random draws, or they are switched off; on sky130 use a section such as "
    "--corner process=tt_mm, and on gf180 --set sw_stat_mismatch=1"
)

log = logging.getLogger(__name__)


def verify_design(
    study: str | Path,
    require: Sequence[str] = (),
    *,
    design: str | Path | Point | None = None,
    held: Sequence[str] = (),
    corners: Sequence[str] = (),
    mc: int | None = None,
    seed: int = 0,
    least_yield: float | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    allow_shell: bool = False,
) -> Verified:
    """Do what the `verify` command does. `held` is its --set, and `least_yield` its --yield."""
    _refuse_bad_numbers(mc, seed, least_yield)
    if out is not None:
        refuse_other_files(Path(out))
    if design is None and Path(study).suffix.lower() == ".json":
        design = study
    path = None
    if isinstance(design, str | Path):
        path, design = Path(design), read_design(Path(design))
        require, sized_at = require or read_design_specs(path), read_design_corners(path)
        design = {name: values[0] for name, values in sized_at.items() if not values[1:]} | design
        corners = [*_corners_left(sized_at, [*held, *corners]), *corners]
    loaded, folder = _load(study, design or {}, [*held, *corners], allow_shell)
    if path:
        warn_if_stale(path, loaded)
    if folder is None and out is not None:
        folder = Path(out).with_name(f"{Path(out).stem}_runs")
    point, conditions = _design_and_corners(loaded, design or {}, held, corners)
    if mc and not (loaded.draws or loaded.is_random):
        raise UserError(f"--mc: {NO_DRAWS}")
    with Simulations(loaded, folder, jobs, scheduler, timeout) as store, progress_bar() as bar:
        source = _Watched(store, bar, len(conditions) * (mc or 1))
        built = as_built(source, point)
        specs = _specs(require, loaded, source.rows([{**built, **c} for c in conditions]))
        mc = mc or _draws_needed(loaded, specs)
        source.restart(len(conditions) * (mc or 1))
        result = sign_off(source, point, conditions, specs, mc, seed, least_yield)
        result = replace(result, reused=result.simulations - store.simulated)
        if out is not None:
            save(result, Path(out))
    return result


def _corners_left(sized_at: Mapping[str, Sequence[Value]], given: Sequence[str]) -> list[str]:
    """The corners that the design was sized over, less those that are now given anew."""
    names = {read_corner(text)[0].lower() for text in given}
    return [
        f"{name}={','.join(map(str, values))}"
        for name, values in sized_at.items()
        if values[1:] and name.lower() not in names
    ]


def _refuse_bad_numbers(mc: int | None, seed: int, least_yield: float | None) -> None:
    if mc and not LEAST_MC <= mc <= MAX_MC:
        raise UserError(f"--mc must be from {LEAST_MC} to {MAX_MC:,}")
    if seed < 0:
        raise UserError("--seed cannot be negative")
    if least_yield is not None and not 0 < least_yield < 1:
        raise UserError("--yield is a fraction between 0 and 1, such as 0.99")
    if least_yield and not mc:
        raise UserError("--yield needs random draws; add --mc 500, for example")


def _load(
    study: str | Path, design: Point, corners: Sequence[str], allow_shell: bool
) -> tuple[Study, Path | None]:
    """The study; and if that was named by a generated folder, the folder, whose store it shares."""
    folder, vary = None, []
    if Path(study, DATASET_FILE).is_file():
        folder, source = Path(study), read_dataset(Path(study)).source
        study, vary = source.study, source.vary
    elif Path(study).suffix.lower() == ".json":
        if not (made := source_of(Path(study))):
            raise UserError(f"name the study or deck too: verify STUDY --design {study}")
        study, vary = made
    loaded = load_study(
        study, vary, allow_shell, corners, need_variables=False, explicit=True, design=design
    )
    return loaded, folder


def _design_and_corners(
    study: Study, design: Point, held: Sequence[str], corners: Sequence[str]
) -> tuple[dict[str, Value], list[dict[str, Value]]]:
    """The study has both as its corners, of which those of the design have one value.

    As in sizing, a variable of text that nothing holds is a corner too.
    """
    fixed = {name.lower() for name in design} - {read_corner(text)[0].lower() for text in corners}
    for name, values in map(read_corner, held):
        if len(values) > 1:
            raise UserError(f"--set {name} takes one value; for several, use --corner")
        fixed.add(name.lower())
    texts = {item.name: item.values for item in study.variables if item.is_text}
    point = {n: v for n, v in study.defaults.items() if n not in study.corners | texts}
    point |= {n: v[0] for n, v in study.corners.items() if n.lower() in fixed and len(v) == 1}
    point |= {name.lower(): v for name, v in design.items() if name.lower() in study.widths}
    return point, combinations({n: v for n, v in (study.corners | texts).items() if n not in point})


def _specs(require: Sequence[str], study: Study, rows: Sequence[Row]) -> list[Spec]:
    """A bare deck's outputs are known only once it has run."""
    if all(row.failure and row.failure.kind == "deck" for row in rows):
        raise UserError(rows[0].reason)
    if not (outputs := output_units(study, rows)) and any(row.failure for row in rows):
        return []  # every corner is a miss, whatever the specs
    known = {*outputs, *(name for row in rows for name in numbers(row))}
    return read_specs(require, known, definitions=study.statistical)


def _draws_needed(study: Study, specs: Sequence[Spec]) -> int:
    """Where no --mc was given."""
    for spec in specs:
        if any(each.kind in OVER_DRAWS for each in spec.margin.every_statistic()):
            if not (study.draws or study.is_random):
                raise UserError(f"`{spec.text}`: {NO_DRAWS}")
            log.info("`%s` needs random draws; using --mc %d", spec.text, LEAST_PLAIN)
            return LEAST_PLAIN
    if study.is_random:
        log.warning("the deck's random numbers cannot be set to nominal; each corner is one draw")
    return 0


class _Watched:
    """The store's rows, with a bar."""

    def __init__(self, simulations: Simulations, bar: Progress, total: int) -> None:
        self.study, self.simulations, self.bar = simulations.study, simulations, bar
        self.task = bar.add_task("simulating", total=total)

    def restart(self, total: int) -> None:
        self.bar.update(self.task, total=total, completed=0)

    def rows(self, points: Sequence[Point], seeds: Sequence[int] | None = None) -> list[Row]:
        found = {}
        for index, row in self.simulations.each(points, seeds):
            found[index] = row
            self.bar.advance(self.task)
        return [found[index] for index in range(len(found))]

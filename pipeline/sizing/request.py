"""From what the user asks to a brief."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.errors import UserError
from pipeline.simulation.corners import combinations
from pipeline.sizing.brief import Brief
from pipeline.sizing.cube import Cube
from pipeline.sizing.goals import Goals, read_goals
from pipeline.sizing.runs import Runs
from pipeline.sizing.starts import own_design, typical_corner
from pipeline.store.dataset import DATASET_FILE, read_dataset
from pipeline.study.load import STUDY_FILE, load_study
from pipeline.study.measuring import Row
from pipeline.study.study import Study
from pipeline.text.numbers import format_number
from pipeline.text.wording import interval
from pipeline.verification.request import NO_DRAWS
from pipeline.verification.signoff import output_units
from pipeline.verification.specs import fixed_values
from sampling import Point

_WORD = re.compile(r"[\w.]+")
TRIES = 12  # designs, to find one that the circuit gives values for


@dataclass(frozen=True)
class Request:
    require: Sequence[str] = ()
    minimize: str | None = None
    maximize: str | None = None
    least_yield: float | None = None

    def unnamed(self, study: Study) -> set[str]:
        """The variables that no spec and no objective names. It does no harm if one is idle."""
        texts = [*self.require, self.minimize or "", self.maximize or ""]
        return {*map(str.lower, study.variables.names)} - {*_WORD.findall(" ".join(texts).lower())}

    def goals(self, study: Study, outputs: Sequence[str]) -> Goals:
        if self.least_yield is not None and not 0.5 <= self.least_yield <= 1 - 1e-9:
            raise UserError("--yield is a fraction from 0.5 to below 1, such as 0.99")
        inputs = [variable.name for variable in study.variables if not variable.is_text]
        conditions = [name for name in study.corners if name.lower() not in study.texts]
        known = [*inputs, *conditions, *study.parameters, *study.widths, *outputs]
        goals = read_goals(
            self.require, self.minimize, self.maximize, known, inputs, study.statistical
        )
        _refuse_bad_values(study, fixed_values(goals.specs))
        return goals._replace(least_yield=self.least_yield)


def is_generated(source: str | Path) -> bool:
    return (Path(source) / DATASET_FILE).is_file()


def read_study(
    source: str | Path, vary: Sequence[str], corners: Sequence[str], allow_shell: bool
) -> Study:
    """`source` is a generated folder, or anything that `generate` takes."""
    if is_generated(source):
        made = read_dataset(Path(source)).source
        again = {text.partition("=")[0].lower() for text in vary}
        kept = [text for text in made.vary if text.partition("=")[0].lower() not in again]
        source, vary = made.study, [*kept, *vary]
    elif Path(source).is_dir() and not (Path(source) / STUDY_FILE).is_file():
        raise UserError(f"{source} holds no {DATASET_FILE} and no {STUDY_FILE}")
    return load_study(source, vary, allow_shell, corners, explicit=True)


def read_brief(request: Request, runs: Runs) -> tuple[Brief, dict[str, str]]:
    """With the unit of each output. A bare deck has to run before its outputs are known."""
    study = runs.study
    # A text, such as `process`, is not the designer's to choose: the design must suit each value.
    corners = combinations(study.corners | {v.name: v.values for v in study.variables if v.is_text})
    fixed = fixed_values(request.goals(study, list(study.outputs)).specs) if study.outputs else {}
    if len(corners) > runs.left:
        raise UserError(f"there are {len(corners):,} corners; --simulations must be at least that")
    rows = _first_rows(runs, fixed, corners[typical_corner(study, corners)])
    units = output_units(study, rows)
    checks = list(dict.fromkeys(key for row in rows for key in row.margins))
    brief = Brief(study, request.goals(study, list(units)), corners, checks)
    if brief.needs_draws and study.is_random:
        raise UserError(
            "some of the deck's draws follow only a seed, so a yield or a sigma cannot be sized "
            "for; `verify --mc` can still measure it"
        )
    if brief.needs_draws and not study.draws:
        raise UserError(f"a yield, sigma() or mean() needs random draws: {NO_DRAWS}")
    return brief, units


def _first_rows(runs: Runs, fixed: dict[str, float], corner: Point) -> list[Row]:
    """From the store, or else simulated up to the first that gives values."""

    def is_alive(row: Row) -> bool:
        return bool(row.outputs or row.failures) or bool(row.margins and runs.study.outputs)

    if any(map(is_alive, rows := [row for _, row in runs.known()])):
        return rows
    cube = Cube([v for v in runs.study.variables if not v.is_text and v.name.lower() not in fixed])
    others = [np.full(len(cube), 0.5), *np.random.default_rng(0).random((TRIES - 2, len(cube)))]
    rows = []
    for design in [own_design(runs.study, cube), *map(cube.design, others)][: runs.left]:
        rows += runs.rows([{**design, **fixed, **corner}])
        if is_alive(rows[-1]):
            return rows
    raise UserError(f"none of the first {len(rows)} designs gave a result: {rows[0].reason}")


def _refuse_bad_values(study: Study, fixed: dict[str, float]) -> None:
    for variable in study.variables:
        value = fixed.get(variable.name.lower())
        if value is None or variable.holds(value):
            continue
        if not variable.low <= value <= variable.high:
            span = interval(variable.low, variable.high, variable.unit)
            raise UserError(f"{variable.name} must be from {span}")
        kind = "a whole number" if variable.grid == 1 else "one of its values"
        nearest = format_number(float(variable.snap(value)))
        raise UserError(f"{variable.name} must be {kind}, such as {nearest}")

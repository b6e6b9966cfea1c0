"""The commands as functions, for notebooks and scripts.

A mistake raises `UserError`, a `ValueError`, with the message that the command would print.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from caffeine import ExtrapolationWarning, Front, Model
from caffeine.compiling import compile_in_background
from pipeline.cli.simulation_options import GENERATION_OPTIONS, SIMULATOR_OPTIONS
from pipeline.errors import UserError
from pipeline.exports import export_models
from pipeline.modelling.cautions import cautions
from pipeline.modelling.comparison import Score
from pipeline.modelling.prediction import predict_table
from pipeline.sizing.result import Sized
from pipeline.store.files import DEFAULT_FOLDER
from pipeline.store.models import SavedModels, read_models
from pipeline.store.origin import Selection
from pipeline.tables.options import ReadOptions
from pipeline.tables.reader import as_table
from pipeline.verification.result import Verified
from pipeline.workflows.budget import REFINE_SIMULATIONS

__all__ = [
    "Equations",
    "Sized",
    "UserError",
    "Verified",
    "export",
    "generate",
    "load",
    "model",
    "predict",
    "refine",
    "run",
    "size",
    "verify",
]

Names = str | Sequence[str]
Which = str | int | Mapping[str, str | int]  # a name such as "short", a number, or one a target
Formulas = Names | Mapping[str, str]  # as NAME=FORMULA, or by name
Settings = Names | Mapping[str, Any]  # as NAME=A,B, or a value or a list of them by name


class Equations(Mapping[str, Model]):
    """Each target's most accurate equation, by name, with the rest of its front."""

    def __init__(
        self, saved: SavedModels, scores: Sequence[Score] = (), path: Path | None = None
    ) -> None:
        self.saved, self.path, self._scores, self._best = saved, path, scores, saved.select()

    def __getitem__(self, target: str) -> Model:
        return self._best[target]

    def __iter__(self) -> Iterator[str]:
        return iter(self._best)

    def __len__(self) -> int:
        return len(self._best)

    def equation(self, target: str, which: str | int = "best") -> Model:
        """`which` is "best", "short", "textbook", "formula", or a number on the front from 1."""
        return self.saved.target(target).equation(which).model

    def condition(self, target: str) -> str:
        """Where its equations hold, within the ranges; empty if everywhere."""
        return str(self.saved.target(target).condition or "")

    def errors(self) -> pd.DataFrame:
        """The misses on unseen rows: fractions of the value if `relative`, else in the unit."""
        return pd.DataFrame(
            {"target": target.name, "equation": which, "place": place}
            | {"relative": target.scale.relative, "unit": target.unit}
            | misses.model_dump()
            for target in self.saved.targets
            for which, equation in target.named().items()
            for place, misses in (("inside", equation.inside), ("edges", equation.edges))
            if misses
        )

    def front(self, target: str) -> Front:
        return Front(equation.model for equation in self.saved.target(target).front)

    def comparison(self) -> pd.DataFrame:
        """The rows of comparison.csv; empty for loaded equations."""
        return pd.DataFrame(self._scores)

    def __repr__(self) -> str:
        return "\n".join(f"{name} = {self.equation(name, 'short')}" for name in self)

    def _repr_html_(self) -> str:
        from pipeline.report.mathml import equation_html

        return "".join(
            equation_html(target.name, target.equation("short").model, target.unit)
            for target in self.saved.targets
        )


def generate(
    study: str | Path = "ota", out: str | Path = DEFAULT_FOLDER, *, vary: Names = (), **options: Any
) -> Path:
    """Simulate a study or a deck into the folder `out`, which is returned.

    `options` are the command's: train, test, edge, around, spread, seed, design, jobs, timeout,
    scheduler, allow_shell and overwrite.
    """
    from pipeline.simulation import generation

    generation.generate(study, out, vary=_listed(vary), **options)
    return Path(out)


def model(
    data: Any = DEFAULT_FOLDER,
    out: str | Path | None = None,
    *,
    target: Names = (),
    inputs: Names = (),
    ignore: Names = (),
    define: Formulas = (),
    where: Names = (),
    weight: str = "",
    units: Formulas = (),
    test: Any = None,
    seed: int = 0,
    jobs: int = -1,
    baselines: bool = True,
    reading: ReadOptions | None = None,
    **search: Any,
) -> Equations:
    """Find equations for a generated folder, a table's path, a DataFrame or a dict of columns.

    The files go to `out`: by default a generated folder itself, and for a table nowhere.
    `search` holds parameters of `CaffeineRegressor`, such as max_size and bounds, and the
    command's `formula`, `textbook` and `consistent_units`.
    """
    from pipeline.modelling.loading import load_task
    from pipeline.workflows.modelling import model_task

    compile_in_background()
    selection = Selection(
        targets=_listed(target),
        inputs=_listed(inputs),
        ignore=_listed(ignore),
        define=_assignments(define),
        where=_listed(where),
        weight=weight,
        units=_assignments(units),
        seed=seed,
        reading=reading or ReadOptions(),
    )
    task = load_task(data, selection, test)
    _warn(task.notes)
    out = data if out is None and task.dataset else out
    folder = None if out is None else Path(out)
    results = model_task(task, folder, seed=seed, jobs=jobs, baselines=baselines, **search)
    _warn(results.warnings())
    return Equations(results.models, results.scores, folder)


def refine(
    folder: str | Path = DEFAULT_FOLDER,
    simulations: int = REFINE_SIMULATIONS,
    *,
    target: Names = (),
    seed: int | None = None,
    jobs: int | None = None,
    baselines: bool = True,
    timeout: float | None = None,
    scheduler: str | None = None,
    allow_shell: bool = False,
    **search: Any,
) -> Equations:
    """Simulate the designs that teach most, add them to the folder, and improve its equations."""
    from pipeline.modelling.options import ModellingOptions
    from pipeline.workflows.refining import refine_folder
    from pipeline.workflows.watcher import Watcher

    compile_in_background()
    given = ({} if seed is None else {"random_state": seed}) | search
    options = ModellingOptions(given, jobs or -1, baselines)
    simulator = {
        "jobs": jobs,
        "timeout": timeout,
        "scheduler": scheduler,
        "allow_shell": allow_shell,
    }
    folder = Path(folder)
    results = refine_folder(folder, simulations, _listed(target), options, simulator, Watcher())
    _warn(results.warnings())
    return Equations(results.models, results.scores, folder)


def run(
    study: str | Path = "ota",
    out: str | Path = DEFAULT_FOLDER,
    *,
    vary: Names = (),
    refine: int | None = None,
    target: Names = (),
    baselines: bool = True,
    **options: Any,
) -> Equations:
    """Generate, refine and model. `options` are those of `generate` and of the search."""
    compile_in_background()

    from pipeline.modelling.options import ModellingOptions
    from pipeline.workflows.running import draw_rows, model_and_refine
    from pipeline.workflows.watcher import Watcher

    simulator = {name: options.pop(name) for name in SIMULATOR_OPTIONS if name in options}
    generation = {name: options.pop(name) for name in GENERATION_OPTIONS if name in options}
    folder, generation["vary"] = Path(out), _listed(vary)
    dataset, to_choose = draw_rows(study, folder, refine, generation | simulator)
    settings = ModellingOptions(
        {"random_state": dataset.seed} | options, simulator.get("jobs") or -1, baselines
    )
    selection = Selection(targets=_listed(target), seed=dataset.seed)
    results = model_and_refine(folder, selection, to_choose, settings, simulator, Watcher())
    _warn(results.warnings())
    return Equations(results.models, results.scores, folder)


def load(models: str | Path = DEFAULT_FOLDER) -> Equations:
    """The equations in a models.json, given it or its folder."""
    return Equations(read_models(Path(models)), path=Path(models))


def predict(
    models: Equations | str | Path,
    table: Any,
    *,
    target: Names = (),
    which: Which = "best",
    reading: ReadOptions | None = None,
) -> pd.DataFrame:
    """A column a target, for a table's path, a DataFrame, or a dict of columns or of numbers."""
    (saved, chosen), rows = _select(models, target, which), as_table(table, reading)
    columns, messages = predict_table(saved, chosen, rows)
    _warn(rows.notes)
    _warn(messages, ExtrapolationWarning)
    return pd.DataFrame(columns, index=table.index if isinstance(table, pd.DataFrame) else None)


def export(
    models: Equations | str | Path,
    format: str = "python",
    *,
    target: Names = (),
    which: Which = "best",
    port: Names = (),
) -> str:
    """The equations as the text of a file, in one of the formats of the `export` command."""
    return export_models(*_select(models, target, which), format, _listed(port))


def size(
    folder: str | Path = DEFAULT_FOLDER,
    require: Names = (),
    *,
    minimize: str | None = None,
    maximize: str | None = None,
    vary: Names = (),
    set: Settings = (),
    corners: Settings = (),
    least_yield: float | None = None,
    sweep: str | None = None,
    out: str | Path | None = None,
    models: Equations | str | Path | None = None,
    **options: Any,
) -> Sized:
    """Find a design that meets the specs in SPICE; with `out`, write it, its decks and a report.

    `folder` is a generated folder, or any study that `generate` takes. `options` are simulations,
    seed, batch, jobs, timeout, scheduler and allow_shell. If no design meets the specs, this warns
    and gives the nearest, with `met` false.
    """
    from pipeline.sizing.request import Request
    from pipeline.sizing.sizer import size_design

    sized = size_design(
        folder,
        Request(_listed(require), minimize, maximize, least_yield),
        vary=_listed(vary),
        corners=[*_settings(corners), *_settings(set)],
        sweep=sweep,
        out=None if out is None else Path(out),
        models=None if models is None else _saved(models),
        **options,
    )
    _warn([] if sized.met else [sized.verdict()])
    return sized


def verify(
    study: str | Path,
    require: Names = (),
    *,
    design: Sized | Mapping[str, float | str] | str | Path | None = None,
    set: Settings = (),
    corners: Settings = (),
    **options: Any,
) -> Verified:
    """Check one design at every corner and over random draws; with `out`, write its files.

    `options` are the command's: mc, seed, least_yield, out, jobs, timeout, scheduler and
    allow_shell. A missed spec raises nothing: see the result's `met`.
    """
    from pipeline.verification.request import verify_design

    return verify_design(
        study,
        _listed(require),
        design=design.design if isinstance(design, Sized) else design,
        held=_settings(set),
        corners=_settings(corners),
        **options,
    )


def _settings(given: Settings) -> list[str]:
    if not isinstance(given, Mapping):
        return _listed(given)
    return [f"{name}={','.join(map(str, np.ravel(values)))}" for name, values in given.items()]


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _saved(models: Equations | str | Path) -> SavedModels:
    return (models if isinstance(models, Equations) else load(models)).saved


def _assignments(given: Formulas | Mapping[str, str | int]) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{name}={value}" for name, value in given.items()]
    return _listed(given)


def _select(
    models: Equations | str | Path, target: Names, which: Which
) -> tuple[SavedModels, dict[str, Model]]:
    """Warns of what a user should know before trusting those chosen."""
    found = models if isinstance(models, Equations) else load(models)
    choices = _assignments(which if isinstance(which, Mapping) else {"": which})
    chosen = found.saved.select(_listed(target), choices)
    _warn(cautions(found.saved, found.path, chosen), level=4)
    return found.saved, chosen


def _warn(messages: Sequence[str], category: type[Warning] = UserWarning, level: int = 3) -> None:
    for message in messages:
        warnings.warn(message, category, stacklevel=level)

"""The work of `refine`: simulate where the equations are least sure, then find them again."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.errors import UserError
from pipeline.modelling.acquisition import as_rows, candidates, choose
from pipeline.modelling.cautions import Provenance
from pipeline.modelling.loading import load_task
from pipeline.modelling.options import ModellingOptions, restored
from pipeline.simulation.generation import add_rows
from pipeline.store.dataset import read_dataset
from pipeline.store.files import MODELS_FILE
from pipeline.store.folder import claim
from pipeline.store.indicators import numeric_inputs
from pipeline.store.models import Target, read_models
from pipeline.store.origin import Selection
from pipeline.text.names import find_name
from pipeline.text.wording import count
from pipeline.workflows.modeller import Modeller
from pipeline.workflows.modelling import Results, finish
from pipeline.workflows.saving import Shelf
from pipeline.workflows.watcher import Watcher
from sampling import Point, Space

MOST_SIMULATIONS = 10_000
MOST_ROUNDS = 3
ROUND = 0.3  # of the rows that there are: fewer would hardly change the equations


def refine_folder(
    folder: Path,
    simulations: int,
    focus: Sequence[str],
    options: ModellingOptions,
    simulator: Mapping[str, Any],
    watcher: Watcher,
) -> Results:
    """Each output is modelled again as it was before, except for the `options` that are given.

    The outputs in `focus`, or else all, choose the designs. `simulator` goes to `add_rows`.
    """
    if not 1 <= simulations <= MOST_SIMULATIONS:
        raise UserError(f"--simulations must be from 1 to {MOST_SIMULATIONS:,}")
    read_dataset(folder)
    with claim(folder):
        earlier = read_models(folder).targets if (folder / MODELS_FILE).exists() else []
        modellers = _modellers(folder, earlier, focus, options, watcher)
        Shelf(folder, modellers[0].task, named=True)  # a refusal comes before the simulations
        watcher.task(modellers[0].task)
        watcher.earlier(earlier)
        add_doubtful_rows(folder, modellers, simulations, focus, simulator)
        parts: list[Results] = []
        for modeller in modellers:
            parts.append(finish(modeller, Shelf(folder, modeller.task, named=True)))
            if parts[-1].interrupted:
                break
    notes = parts[-1].notes if len(parts) == 1 or parts[-1].interrupted else []
    scores = [score for part in parts for score in part.scores]
    return Results(read_models(folder), scores, notes, parts[-1].interrupted)


def add_doubtful_rows(
    folder: Path,
    modellers: Sequence[Modeller],
    simulations: int,
    focus: Sequence[str],
    simulator: Mapping[str, Any],
) -> None:
    """Simulate in rounds, each chosen with the rows before it. The modellers get the new rows."""
    watcher, before = modellers[0].watcher, read_dataset(folder)
    rounds = min(math.ceil(simulations / (ROUND * before.counts["train"].rows)), MOST_ROUNDS)
    sizes = [len(share) for share in np.array_split(range(simulations), rounds)]
    for size in watcher.track("simulating where the equations are least sure", sizes, rounds):
        if size and (points := _next_points(folder, modellers, size, focus)):
            add_rows(folder, points, **simulator)
        for modeller in modellers:
            modeller.task = load_task(folder, modeller.task.selection)
    dataset = read_dataset(folder)
    added, rows = dataset.added - before.added, dataset.counts["train"].rows
    short = "; no other design is left in the ranges" * (added < simulations)
    watcher.note(f"added {count(added, 'chosen row')}, for {rows:,} training rows in all{short}")


def _next_points(
    folder: Path, modellers: Sequence[Modeller], size: int, focus: Sequence[str]
) -> list[Point]:
    """Never a test or an edge row, so that those stay unseen."""
    dataset, whole = read_dataset(folder), load_task(folder)
    space = Space(dataset.inputs)
    rng = np.random.default_rng([modellers[0].options.seed, dataset.counts["train"].rows])
    points = candidates(space, np.vstack([whole.train.X, whole.test.X, whole.edge.X]), size, rng)
    if not points:
        return []
    names = [item.name for item in numeric_inputs(space)]
    columns, found = dict(zip(names, as_rows(space, points).T, strict=True)), []
    for modeller in modellers:
        task = modeller.task
        if columns.keys() >= set(task.names):  # an equation over other outputs has no say
            outputs = [o for o in task.targets if not o.formula and _is_among(o.name, focus)]
            X = np.column_stack([columns[name] for name in task.names])
            found += modeller.doubts(outputs, X)
    return [points[index] for index in choose(space.cube(points), found, size, rng)]


def _is_among(name: str, focus: Sequence[str]) -> bool:
    return not focus or any(find_name(wanted, [name]) for wanted in focus)


def _modellers(
    folder: Path,
    earlier: list[Target],
    focus: Sequence[str],
    options: ModellingOptions,
    watcher: Watcher,
) -> list[Modeller]:
    """One for each way in which the folder's outputs were modelled, and one for new outputs."""
    sources, alike = Provenance(folder), dict[str, list[Target]]()
    for target in (t for t in earlier if sources.is_local(t) and not sources.is_gone(t)):
        alike.setdefault(repr((target.selection, target.options)), []).append(target)
    known = [target.name for targets in alike.values() for target in targets]
    plans = [
        (
            targets[0].selection.model_copy(update={"targets": [t.name for t in targets]}),
            _for_targets(restored(targets[0].options), [t.name for t in targets]),
        )
        for targets in alike.values()
    ]
    if (new := [name for name in focus if not find_name(name, known)]) or not known:
        plans.append((Selection(targets=new, seed=options.seed), {}))
    modellers = []
    for selection, saved in plans:
        given = saved | dict(options.given)
        modellers.append(
            Modeller(load_task(folder, selection), replace(options, given=given), watcher)
        )
    return modellers


def _for_targets(given: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """Without the hand equations of outputs that have since been modelled in another way."""
    for key in ("start", "formula"):
        if isinstance(given.get(key), Mapping):
            given[key] = {name: text for name, text in given[key].items() if find_name(name, names)}
    return given

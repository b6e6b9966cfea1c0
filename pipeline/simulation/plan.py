"""Which points a dataset should have, given those that it has and what is asked for."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from pipeline.errors import UserError
from pipeline.store.samples import SETS, Plan, Sample
from pipeline.study.study import Study
from sampling import DESIGNS, Point, Space

DEFAULT_ROWS = 243
MAX_ROWS = 1_000_000
EDGE_ROWS = 32  # by default; and at most a quarter as many as there are test rows
WAY_OUT = "choose another --out, or pass --overwrite to discard them"


def new_plan(study: Study, seed: int | None, design: str | None) -> Plan:
    if design is not None and design not in DESIGNS:
        raise UserError(f"no design {design}; there are: {', '.join(DESIGNS)}")
    if seed is not None and seed < 0:
        raise UserError("--seed cannot be negative")
    return Plan(decks=deck_digests(study), seed=seed or 0, design=design or "lhs")


def deck_digests(study: Study) -> dict[str, str]:
    return {
        " ".join([source, *filter(None, variant)]): digest
        for variant, circuit in study.circuits.items()
        for source, digest in circuit.deck_digests.items()
    }


def difference(plan: Plan, study: Study, seed: int | None = None, design: str | None = None) -> str:
    """What the plan is of, if that is not this circuit and design; else the empty string."""
    decks, names = deck_digests(study), sorted(map(str.lower, study.variables.names))
    is_changed = any(plan.decks.get(key, digest) != digest for key, digest in decks.items())
    for differs, what in (
        (names != sorted(plan.space.names), f"a study that varies {', '.join(plan.space.names)}"),
        (is_changed, "a deck that has changed since (or --allow-shell differs)"),
        (set(decks.values()).isdisjoint(plan.decks.values()), "another deck"),
        (seed not in (None, plan.seed), f"--seed {plan.seed}"),
        (design not in (None, plan.design), f"--design {plan.design}"),
    ):
        if differs:
            return what
    return ""


def set_sizes(plan: Plan, sizes: Mapping[str, int | None], folder: Path) -> None:
    """None means as before, or the default."""
    for part, rows in sizes.items():
        least, held = int(part == "train"), plan.wanted.get(part)
        if rows is None and part in SETS:
            rows = DEFAULT_ROWS if held is None else held
        if rows is None:
            continue
        if not least <= rows <= MAX_ROWS:
            raise UserError(f"--{part} must be from {least} to {MAX_ROWS:,}")
        if part in SETS and rows < (held or 0):
            raise UserError(f"{folder} holds {held} {part} samples, more than {rows}; {WAY_OUT}")
        plan.wanted[part] = rows


def fill(plan: Plan, variables: Space) -> None:
    """Keep the points within these ranges, sample what is new of them, and top up the rest."""
    space, earlier = bare(variables), [Space(old) for old in plan.spaces]
    has_moved = bool(earlier) and set(space) != set(plan.space)
    plan.spaces = [*(list(old) for old in earlier if set(old) != set(space)), list(space)]
    if has_moved:
        plan.samples = [s._replace(is_inside=space.holds(s.point)) for s in plan.samples]
    for part in SETS:
        # An orthogonal array has only three levels, and only some sizes.
        is_plain = plan.design == "orthogonal" and (part == "test" or has_moved)
        design = "lhs" if is_plain else plan.design
        if has_moved and len(plan.spaces) > len(earlier):
            points = _drawn(plan, part, plan.wanted[part], design)
            _append(plan, part, [p for p in points if not any(old.holds(p) for old in earlier)])
        held = sum(s.part == part and s.is_inside and not s.is_added for s in plan.samples)
        _append(plan, part, _drawn(plan, part, max(plan.wanted[part] - held, 0), design))


def add(plan: Plan, points: Iterable[Point]) -> None:
    """Chosen training points, each moved to the nearest that the ranges allow."""
    named = [{name.lower(): value for name, value in point.items()} for point in points]
    snapped = [{v.name: v.snap(point[v.name]).item() for v in plan.space} for point in named]
    _append(plan, "train", snapped, is_added=True)


def planned_samples(plan: Plan) -> list[Sample]:
    """Training, test, then edge samples. The last are corners of the box that no other is at."""
    inside = [s for part in SETS for s in plan.samples if s.part == part and s.is_inside]
    rows = plan.wanted.get("edge", min(EDGE_ROWS, plan.wanted["test"] // 4))
    taken = {frozenset(sample.point.items()) for sample in inside if not sample.is_added}
    vertices = plan.space.vertices(rows, [plan.seed, len(SETS)])
    return inside + [
        Sample("edge", point, _simulator_seed(plan.seed, "test", MAX_ROWS - row))
        for row, point in enumerate(vertices)
        if frozenset(point.items()) not in taken
    ]


def bare(variables: Space) -> Space:
    """Without what does not change the points: units, and the case of names."""
    return Space(replace(item, name=item.name.lower(), unit="") for item in variables)


def _drawn(plan: Plan, part: str, rows: int, design: str) -> list[Point]:
    """Each batch is a design of its own."""
    stream = [plan.seed, SETS.index(part), sum(sample.part == part for sample in plan.samples)]
    taken = (sample.point for sample in plan.samples if sample.part != part)
    try:
        return list(plan.space.draw(rows, stream, design, avoid=taken))
    except ValueError as error:
        raise UserError(str(error)) from None


def _append(plan: Plan, part: str, points: Iterable[Point], is_added: bool = False) -> None:
    first = sum(sample.part == part for sample in plan.samples) + 1
    samples = [
        Sample(part, dict(point), _simulator_seed(plan.seed, part, row), is_added)
        for row, point in enumerate(points, first)
    ]
    plan.samples += samples
    if samples and not is_added:
        plan.batches[part].append(len(samples))


def _simulator_seed(seed: int, part: str, row: int) -> int:
    """From 1 to 2**31 - 1, and different for every row: a multiple modulo that prime."""
    prime = 2**31 - 1
    index = (seed * len(SETS) + SETS.index(part)) * MAX_ROWS + row
    return index * 1_103_515_245 % prime or prime

"""Choosing the device quantities that are worth a column: twins once, and nothing idle."""

import keyword
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from pipeline.spice.elements import EQUIVALENTS, Element, rails
from pipeline.spice.operating import LOAD, REVERSED, SIGNAL, kind_of
from pipeline.study.measuring import Row
from pipeline.study.quantities import Placed, Quantity, placed_instances, quantity_name
from pipeline.study.study import Study

ROWS_COMPARED = 200
TWINS = 0.005  # two quantities this near, in nine rows of ten, are one
NOTHING = 1e-20
LEAST_LOAD = 1e-9  # amperes; a voltage source that gives less is a bias, not a supply
# Beyond these, an element is a bench's way to open a loop, and no part of the design.
PLAUSIBLE = {"r": (1e-2, 1e11), "c": (0.0, 0.1), "l": (0.0, 100.0)}


class Schematic(NamedTuple):
    elements: list[Element]
    quantities: list[Quantity]
    sources: list[str]  # for each quantity, its key in `Row.devices`


class _Column(NamedTuple):
    parameter: str
    unit: str
    owner: Placed
    values: np.ndarray
    usual: float

    @property
    def source(self) -> str:
        return quantity_name(self.parameter, self.owner.name)


def schematic_of(study: Study, rows: Iterable[Row]) -> Schematic:
    """Rows that passed their checks are those that count."""
    sample = list(islice((row for row in rows if row.devices and not row.failure), ROWS_COMPARED))
    placed = placed_instances(next(iter(study.circuits.values()))) if sample else []
    chooser = _Chooser(sample)
    elements = [chooser.bare(one) for one in placed]
    still = {
        bench: rails([e for e in elements if e.bench == bench])
        for bench in {e.bench for e in elements}
    }
    for one, element in sorted(
        zip(placed, elements, strict=True), key=lambda pair: _turn(pair[0], placed[0])
    ):
        chooser.fill(one, element, still[element.bench])
    _shorten(placed, elements)
    owners = {one.name: element.name for one, element in zip(placed, elements, strict=True)}
    names = _column_names(chooser.columns, owners, study, sample)
    for element in elements:
        element.values = {
            p: names[v] if isinstance(v, str) else v for p, v in element.values.items()
        }
    quantities = [Quantity(name=names[c.source], unit=c.unit) for c in chooser.columns]
    return Schematic(elements, quantities, list(names))


def _turn(one: Placed, first: Placed) -> tuple[bool, bool]:
    """Twins take the name of the first: a source's current comes before a transistor's."""
    return one.bench != first.bench, one.instance.letter in "mnqd"


class _Chooser:
    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows, self.columns = rows, list[_Column]()

    def bare(self, one: Placed) -> Element:
        nodes, kind = list(one.instance.nodes), kind_of(one.instance)
        if self._usual(REVERSED, one):
            nodes[0], nodes[2] = nodes[2], nodes[0]
        signal = self._usual(SIGNAL, one) if kind in ("v", "i") else 0.0
        return Element(name=one.name, kind=kind, nodes=nodes, ac=signal, bench=one.bench)

    def fill(self, one: Placed, element: Element, still: set[str]) -> None:
        """Give each of its parameters that has an effect a column, or else a plain number."""
        for parameter, (unit, _, across, control) in EQUIVALENTS[element.kind].parameters.items():
            usual = self._usual(parameter, one)
            pairs = (
                set(element.at(pair)) for pair in (across, control) if pair and "x" not in pair
            )
            is_shorted = unit in ("S", "F") and any(len(p) == 1 or p <= still for p in pairs)
            if abs(usual) <= NOTHING or (is_shorted and element.kind == "mos"):
                continue
            low, high = PLAUSIBLE.get(element.kind, (0.0, np.inf))
            opened = element.kind == "r" and self._usual(SIGNAL, one)
            is_bias = element.kind == "v" and (element.ac or self._usual(LOAD, one) < LEAST_LOAD)
            if opened or (parameter == "value" and (is_bias or not low < usual < high)):
                element.values[parameter] = opened or usual
            else:
                column = _Column(parameter, unit, one, self._values(parameter, one), usual)
                element.values[parameter] = self._kept(column).source

    def _values(self, parameter: str, one: Placed) -> np.ndarray:
        name = quantity_name(parameter, one.name)
        return np.array([row.devices.get(name, np.nan) for row in self.rows])

    def _usual(self, parameter: str, one: Placed) -> float:
        """The median; 0 if most rows lack it."""
        values = np.sort(np.nan_to_num(self._values(parameter, one)))
        return float(values[len(values) // 2])

    def _kept(self, new: _Column) -> _Column:
        near = (old for old in self.columns if abs(old.usual / new.usual - 1) < 4 * TWINS)
        twin = next((old for old in near if _are_twins(old, new)), None)
        if twin is None:
            self.columns.append(new)
        return twin or new


def _are_twins(a: _Column, b: _Column) -> bool:
    """Two fixed elements may have one value by chance, so they are twins only if named alike."""
    if a.unit != b.unit or (a.parameter != b.parameter and a.unit != "A"):
        return False
    near = int(np.sum(np.abs(a.values - b.values) <= TWINS * np.abs(a.values)))
    is_fixed = a.parameter == b.parameter == "value" and not np.ptp(a.values)
    is_namesake = a.owner.instance.label[-1] == b.owner.instance.label[-1]
    return near >= 0.9 * len(a.values) and (is_namesake or not is_fixed)


def _shorten(placed: Sequence[Placed], elements: Sequence[Element]) -> None:
    """Copies of a subcircuit that share their operating point need not be told apart."""
    namesakes: dict[str, list[Element]] = {}
    for one, element in zip(placed, elements, strict=True):
        namesakes.setdefault(one.short, []).append(element)
    for short, (first, *others) in namesakes.items():
        shared = [
            (p, other.values[p]) for other in others for p in other.values.keys() & first.values
        ]
        if all(first.values[parameter] == value for parameter, value in shared):
            first.name = short


def _column_names(
    columns: Sequence[_Column], owners: Mapping[str, str], study: Study, rows: Sequence[Row]
) -> dict[str, str]:
    """By source. A column has the name of an input only if it is that input."""
    inputs = {variable.name.lower(): variable.name for variable in study.variables}
    taken = {*inputs, *keyword.kwlist, *(name.lower() for row in rows for name in row.outputs)}
    names = {}
    for column in columns:
        name = quantity_name(column.parameter, owners[column.owner.name])
        given = [row.values.get(name, np.nan) for row in rows]
        if name in inputs and np.allclose(column.values, given, rtol=1e-9, atol=0):
            name = inputs.pop(name)
        else:
            while name in taken:
                name += "_value"
        names[column.source] = name
        taken.add(name)
    return names

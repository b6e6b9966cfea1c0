"""A study ready to run. It is plain data, whole in itself, so it can be sent to any worker.

Names are in lower case, except in `variables`, `corners`, `defaults` and `outputs`, which keep the
user's spelling.
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.spice.bins import Family
from pipeline.spice.deck import Deck
from pipeline.spice.draws import DRAW, Draw
from pipeline.spice.failure import SampleError
from pipeline.spice.results import Result
from pipeline.spice.units import unit_of_name
from pipeline.text.formula import Formula, unknown
from pipeline.text.statistics import StatisticalFormula
from sampling import Point, Space, Value

Variant = tuple[str | None, ...]  # a value for each of a study's `texts`; None is the deck's own


class Measurement(NamedTuple):
    name: str
    measure: str  # a key of MEASURES
    signals: tuple[str, ...]  # ngspice expressions
    settings: dict[str, Formula]
    device: str = ""  # in place of signals, for a transistor's headroom


class Bench(NamedTuple):
    name: str
    source: str  # its key in the study file, which may have several runs
    deck: Deck
    bins: tuple[Family, ...]
    fields: dict[str, Formula]  # each `{formula}` in the commands
    measurements: tuple[Measurement, ...]
    measured: dict[str, str]  # the .meas cards that this run evaluates, each with its analysis
    results: tuple[Result, ...]  # of the script
    script: tuple[str, ...]  # the commands, with questions for those results
    units: dict[str, str]  # of each result whose name the deck's text shows

    def own_name(self, result: str) -> str:
        """For a result that another of the study's benches reports too."""
        return f"{result}_" + re.sub(r"\W", "_", self.source.lower())


class Width(NamedTuple):
    """A parameter chosen so that a device carries `current` at the bias that its bench sets."""

    name: str
    current: Formula
    start: float


class Widths(NamedTuple):
    bench: Bench
    voltages: dict[str, Formula]  # by the bench's own sources
    widths: tuple[Width, ...]


class Circuit(NamedTuple):
    """All that is simulated for a point, once its text values are known."""

    benches: tuple[Bench, ...]
    widths: Widths | None
    digest: str  # of all that decides a record, but the point; measurements do not
    deck_digests: dict[str, str]  # for each source, of the user's deck alone
    uses: frozenset[str]  # the names whose values reach the simulator
    assumed: dict[str, float]  # the deck's own values of those that `digest` covers

    @property
    def is_random(self) -> bool:
        return any(bench.deck.is_random for bench in self.benches)


class Check(NamedTuple):
    name: str
    condition: Formula
    part: str = ""  # such as a device, where one check makes several conditions


@dataclass(frozen=True)
class Study:
    name: str
    source: str  # a bundled name, or an absolute path
    vary: tuple[str, ...]
    digest: str  # of all that decides a point's row; units and ranges do not
    variables: Space
    corners: dict[str, tuple[Value, ...]]
    defaults: dict[str, Value]  # the deck's own value of each variable or corner that has one
    texts: tuple[str, ...]  # the variables and corners whose values are text
    parameters: dict[str, Formula]
    circuits: dict[Variant, Circuit]
    formulas: dict[str, Formula]
    statistical: dict[str, StatisticalFormula]  # those that need runs at corners or draws
    mc: int | None  # the draws for each row of such outputs
    outputs: dict[str, str]  # name -> unit; empty if the outputs are whatever the decks report
    checks: tuple[Check, ...]
    timeout: float
    allow_shell: bool

    @property
    def benches(self) -> list[Bench]:
        """Those of every circuit."""
        return [bench for circuit in self.circuits.values() for bench in circuit.benches]

    @property
    def is_random(self) -> bool:
        return any(circuit.is_random for circuit in self.circuits.values())

    @cached_property
    def draws(self) -> tuple[Draw, ...]:
        """The explicit ones. Benches and sections share a draw if they have the same device."""
        return tuple({d.name: d for bench in self.benches for d in bench.deck.draws}.values())

    @cached_property
    def widths(self) -> list[str]:
        """The names of those that are derived, unless a point gives them all."""
        widths = next(iter(self.circuits.values())).widths
        return [width.name for width in widths.widths] if widths else []

    def completed(self, point: Point) -> dict[str, Value]:
        """The point by lower-case names, with the deck's own values for those that it lacks."""
        given = {name.lower(): value for name, value in point.items()}
        for name, value in given.items():
            if not (name in self._settable or name.startswith(DRAW) or name in self.widths):
                raise UserError(unknown("variable", name, self._settable))
            if name not in self.texts and (isinstance(value, str) or not math.isfinite(value)):
                raise UserError(f"{name} needs a finite number, not {value}")
        numbers = {name: float(value) for name, value in given.items() if name not in self.texts}
        whole = self._own_values | given | numbers
        for name in sorted(self._calculated_with - whole.keys()):
            raise UserError(f"the deck gives {name} no plain value; use --set or --design")
        return whole

    def circuit_at(self, point: Point) -> Circuit:
        """`point` is completed."""
        variant = tuple(str(point[name]) if name in point else None for name in self.texts)
        if variant not in self.circuits:
            raise UserError(f"the study was not loaded with {', '.join(map(str, variant))}")
        return self.circuits[variant]

    def values_at(self, point: Point) -> dict[str, float]:
        """The numbers of a completed point, and the parameters that follow from them."""
        values = {name: value for name, value in point.items() if not isinstance(value, str)}
        for name, formula in self.parameters.items():
            values[name] = formula(values)
            if not math.isfinite(values[name]):
                raise SampleError("check", f"{name} = {formula.text} is not a finite number")
        return values

    def exact_formula(self, output: str) -> str:
        """The output's formula if it needs no simulation, or else the empty string."""
        free = {*self._settable, *self.parameters}
        for name, formula in self.formulas.items():
            if free.issuperset(formula.names):
                free.add(name)
        name = output.lower()
        return self.formulas[name].text if name in free and name in self.formulas else ""

    def result_unit(self, name: str) -> str:
        """Of a result that a deck reports; "" where its text does not show one."""
        for base in (name, re.sub(r"(?:_\d+|_out)+$", "", name)):
            for bench in self.benches:
                for result, unit in bench.units.items():
                    if base in (result, bench.own_name(result)):
                        return unit
        return unit_of_name(name)

    @cached_property
    def all_formulas(self) -> list[Formula]:
        formulas = [*self.parameters.values(), *self.formulas.values()]
        formulas += (check.condition for check in self.checks)
        for formula in self.statistical.values():
            formulas += [formula, *(statistic.of for statistic in formula.every_statistic())]
        circuit = next(iter(self.circuits.values()))
        for bench in circuit.benches:
            formulas += bench.fields.values()
            formulas += (f for m in bench.measurements for f in m.settings.values())
        if circuit.widths:
            formulas += circuit.widths.voltages.values()
            formulas += (width.current for width in circuit.widths.widths)
        return formulas

    @cached_property
    def _settable(self) -> set[str]:
        return {name.lower() for name in (*self.variables.names, *self.corners)}

    @cached_property
    def _own_values(self) -> dict[str, Value]:
        return {name.lower(): value for name, value in self.defaults.items()}

    @cached_property
    def _calculated_with(self) -> set[str]:
        return {name for formula in self.all_formulas for name in formula.names} & self._settable

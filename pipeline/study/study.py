"""A study ready to run. It is plain data, whole in itself, so it can be sent to any worker.

Names are in lower case, except in `variables` and `outputs`, which keep the user's spelling.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.spice.bins import Bin
from pipeline.spice.deck import Deck
from pipeline.spice.failure import Failure
from pipeline.text.formula import Formula
from sampling import Range


class Variable(NamedTuple):
    range: Range
    unit: str


class Measurement(NamedTuple):
    name: str
    measure: str  # a key of MEASURES
    signal: str  # an ngspice expression
    settings: dict[str, Formula]


class Bench(NamedTuple):
    name: str
    deck: Deck
    bins: tuple[Bin, ...]
    fields: dict[str, Formula]  # each `{formula}` in the commands
    measurements: tuple[Measurement, ...]
    measured: tuple[str, ...]  # the names of the .meas cards that this run evaluates
    is_repeat: bool = False  # an earlier bench ran the same script, and gave what it reports


class Width(NamedTuple):
    """A parameter chosen so that a device carries `current` at the bias that its bench sets."""

    name: str
    current: Formula
    start: float


class Sizing(NamedTuple):
    bench: Bench
    voltages: dict[str, Formula]  # the bench's own parameters
    widths: tuple[Width, ...]


class Check(NamedTuple):
    name: str
    condition: Formula


@dataclass(frozen=True)
class Study:
    name: str
    source: str  # a bundled name, or an absolute path
    vary: tuple[str, ...]
    digest: str
    folder: str  # of the first deck
    variables: dict[str, Variable]
    parameters: dict[str, Formula]
    sizing: Sizing | None
    benches: tuple[Bench, ...]
    formulas: dict[str, Formula]
    outputs: dict[str, str]  # name -> unit; empty if the outputs are whatever the decks report
    checks: tuple[Check, ...]
    startup: tuple[str, ...]  # the lines of .spiceinit
    timeout: float
    allow_shell: bool

    @property
    def is_random(self) -> bool:
        return any(bench.deck.is_random for bench in self.benches)

    def centre(self) -> dict[str, float]:
        return {name: float(variable.range.at(0.5)) for name, variable in self.variables.items()}


@dataclass(frozen=True)
class Result:
    """What one design point gave. An output is in `outputs` or in `failures`, never in both."""

    outputs: dict[str, float] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    failure: Failure | None = None  # of the whole sample, a failed validity check included
    ngspice: str = ""  # the version

    @property
    def reason(self) -> str:
        """Every cause on one line; empty if nothing failed."""
        if self.failure:
            return self.failure.reason
        return "; ".join(f"{name}: {failure.reason}" for name, failure in self.failures.items())

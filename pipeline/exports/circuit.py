"""What the subcircuit and the Verilog-A module share: their pins and their parameters.

A simulator tries voltages far from any range on its way to a solution. There an equation may be
undefined, and a flat limit would stall a feedback loop, so it goes on as a straight line.
"""

from collections.abc import Mapping
from typing import NamedTuple

from caffeine.notation import Notation
from pipeline.exports.names import Identifiers
from pipeline.exports.program import Program
from pipeline.modelling.ranges import centre
from sampling import Variable

MODULE = "equations"
_SLACK = 1e-9  # of a range's end: what printing it may lose
_STEP = 1e-4  # back into a range, as a share of the distance beyond it


class Pins(NamedTuple):
    inputs: dict[str, str]
    outputs: dict[str, str]
    valid: str  # empty if there are no inputs

    @property
    def all(self) -> list[str]:
        return [*self.inputs.values(), *self.outputs.values(), *filter(None, [self.valid])]


def pins_of(program: Program, names: Identifiers) -> Pins:
    inputs = {port.name: names.fresh(f"{names[port.name]}_in") for port in program.ports}
    outputs = {r.name: names.fresh(f"{names[r.name]}_out") for r in program.routines}
    return Pins(inputs, outputs, names.fresh("valid") if inputs else "")


def pin_notes(pins: Pins) -> list[str]:
    if not pins.inputs:
        return ["Each output is its pin's voltage. `export --port NAME` makes a pin of an input."]
    return [
        "Each pin's voltage is its value. Beyond an input's range, outputs go on in a line.",
        f"{pins.valid} is 0 there, and where an equation does not hold and gives 0; else it is 1.",
    ]


def port_values(
    program: Program, voltages: Mapping[str, str], notation: Notation
) -> tuple[dict[str, str], dict[str, str]]:
    """Each port at the nearest point of its range, and a step further in if it was beyond."""
    nearest, inner = {}, {}
    for port in program.ports:
        voltage = voltages[port.name]
        end = nearest[port.name] = notation.clamped(voltage, port.low, port.high)
        stepped = f"{end} + {_STEP}*({end} - {voltage})"
        inner[port.name] = notation.clamped(stepped, port.low, port.high)
    return nearest, inner


def continued(nearest: str, inner: str) -> str:
    """An output's value, from its values at the two points of `port_values`."""
    return f"{1 / _STEP + 1}*{nearest} - {1 / _STEP}*{inner}"


def range_tests(program: Program, voltages: Mapping[str, str], notation: Notation) -> list[str]:
    """Comparisons that are all true while the ports are in range."""
    tests = []
    for port in program.ports:
        slack, voltage = _SLACK * max(abs(port.low), abs(port.high)), voltages[port.name]
        tests.append(f"{voltage} > ({notation.signed(port.low - slack)})")
        tests.append(f"{voltage} < ({notation.signed(port.high + slack)})")
    return tests


def default(item: Variable) -> float:
    """A parameter's value until it is set: the centre of its range, or its first text."""
    return 0.0 if item.is_text else float(item.snap(centre(item)))

"""A behavioural subcircuit for ngspice: inputs are parameters or pins, and targets are pins.

Steps are functions, not nodes: a node counts as settled within a microvolt, and a step may be
a capacitance.
"""

from pipeline.exports.circuit import (
    MODULE,
    continued,
    default,
    pin_notes,
    pins_of,
    port_values,
    range_tests,
)
from pipeline.exports.comments import comments
from pipeline.exports.program import Program
from pipeline.exports.spice_syntax import (
    SpiceNotation,
    all_of,
    call,
    in_spice,
    spice_names,
    step_functions,
    temperature,
)


def write(program: Program) -> str:
    names, (fixed, notes) = spice_names(program), temperature(program)
    pins, notation = pins_of(program, names), SpiceNotation([])
    voltages = {name: f"v({pin})" for name, pin in pins.inputs.items()}
    body, tests = [], range_tests(program, voltages, notation)
    nearest, inner = port_values(program, voltages, notation)
    for routine in program.routines:
        ports = [item.name for item in routine.arguments if item.name in voltages]
        arguments, name, pin = (
            [names[p] for p in ports],
            names[routine.name],
            pins.outputs[routine.name],
        )
        steps, written = step_functions(routine, names, arguments, fixed)
        body += [*steps, f".func {call(name, arguments)} {{{written.result}}}"]
        values = [call(name, (point[port] for port in ports)) for point in (nearest, inner)]
        value = continued(*values) if ports else values[0]
        own_tests = in_spice(routine, names | fixed | nearest, [""] * len(steps)).tests
        if program.follows_ports(routine):
            value = f"({value})*{all_of(own_tests)}"
        elif own_tests:  # The root of -1 stops the simulation.
            value = f"({value})*sqrt(2*{all_of(own_tests)} - 1)"
        body.append(f"b{pin} {pin} 0 v = {value}")
        tests += own_tests
    body += [f"b{pins.valid} {pins.valid} 0 v = {all_of(tests)}"] * bool(pins.valid)
    settings = [f"{names[item.name]}={default(item)!r}" for item in program.parameters]
    opening = " ".join([".subckt", MODULE, *pins.all, *["params:"] * bool(settings), *settings])
    header = comments(program, names, "*", [*notes, *pin_notes(pins)])
    return "\n".join([*header, opening, *body, f".ends {MODULE}", ""])

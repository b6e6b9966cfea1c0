"""A `.func` a target, for ngspice."""

from pipeline.exports.comments import comments
from pipeline.exports.program import Program
from pipeline.exports.spice_syntax import (
    SpiceNotation,
    call,
    guarded,
    spice_names,
    step_functions,
    temperature,
)
from sampling import Variable


def write(program: Program) -> str:
    names, (fixed, notes) = spice_names(program), temperature(program)
    lines = comments(program, names, "*", notes)
    for routine in program.routines:
        name, items = names[routine.name], [v for v in routine.arguments if v.name not in fixed]
        arguments, inner = [names[item.name] for item in items], names.fresh(f"{name}_at")
        steps, written = step_functions(routine, names, arguments, fixed)
        lines += [*steps, f".func {call(inner, arguments)} {{{guarded(written)}}}"]
        started = map(_away_from_zero, arguments, items)
        lines.append(f".func {call(name, arguments)} {{{call(inner, started)}}}")
    return "\n".join(lines) + "\n"


def _away_from_zero(name: str, item: Variable) -> str:
    """A simulator starts every node at 0, where a power or a logarithm would stop it."""
    if item.low <= 0 <= item.high:
        return name
    return f"({name} == 0 ? {SpiceNotation([]).signed(min(item.low, item.high, key=abs))} : {name})"

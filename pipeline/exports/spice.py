"""A `.param` line a target, and one for each of its steps, for ngspice."""

from pipeline.exports.comments import comments
from pipeline.exports.program import Program
from pipeline.exports.spice_syntax import guarded, in_spice, spice_names, temperature


def write(program: Program) -> str:
    names, (fixed, notes) = spice_names(program, in_sources=False), temperature(program)
    notes += ["A V or I source cannot use what depends on it; a B source can."] * bool(fixed)
    lines = comments(program, names, "*", notes)
    for routine in program.routines:
        name = names[routine.name]
        steps = [names.fresh(f"{name}_{step.name}") for step in routine.steps]
        written = in_spice(routine, names | fixed, steps)
        values = zip([*steps, name], [*written.steps, guarded(written)], strict=True)
        lines += [f".param {left} = {{{right}}}" for left, right in values]
    return "\n".join(lines) + "\n"

"""The comments that open every export. Users' names in them can only ever be text."""

import json
from collections.abc import Iterable, Mapping

from pipeline.exports.names import LONGEST
from pipeline.exports.program import Program, Routine
from pipeline.modelling.misses import miss_text
from pipeline.text.wording import percent
from sampling import Variable


def comments(
    program: Program, names: Mapping[str, str], mark: str, notes: Iterable[str] = ()
) -> list[str]:
    """What each name is, where the equations hold, and how well; then the format's own notes."""
    lines = [f"Equations for {quoted(program.name)}, written by caffeine-spice.", "Valid for:"]
    for item in program.inputs:
        lines.append(f"  {_label(item.name, item.unit, names)}: {_range(item)}")
    lines.append("Error on unseen rows:")
    for routine in program.routines:
        lines.append(f"  {_label(routine.name, routine.target.unit, names)}: {_error(routine)}")
        if routine.clauses:
            lines.append(f"    only where {_printable(' and '.join(map(str, routine.clauses)))}")
        if not routine.target.useful and any(
            e.model is routine.model for e in routine.target.front
        ):
            lines.append("    of little use: no equation was much better than a constant")
    return [f"{mark} {line}" for line in (*lines, *notes)]


def _range(item: Variable) -> str:
    if item.is_text:
        return ", ".join(f"{quoted(str(value))} ({n})" for n, value in enumerate(item.values))
    return f"{item.low:.6g} to {item.high:.6g}"


def _error(routine: Routine) -> str:
    target = routine.target
    equation = target.equation_of(routine.model)
    if misses := equation.inside:
        usual, most = (miss_text(m, target.scale, target.unit) for m in (misses.median, misses.p90))
        return _printable(f"half are within {usual}, and 9 in 10 within {most}")
    if equation.test_error is None:
        return "not measured"
    return f"{percent(equation.test_error)} of the range (RMS)"


def _label(name: str, unit: str, names: Mapping[str, str]) -> str:
    column = "" if names[name] == name else f", the column {quoted(name)}"
    return names[name] + column + (f", in {quoted(unit)}" if unit else "")


def quoted(text: str) -> str:
    return json.dumps(text[:LONGEST], ensure_ascii=not text.isprintable())


def _printable(text: str) -> str:
    """A backslash could continue a line."""
    return "".join(c if c.isprintable() and c != "\\" else "?" for c in text)

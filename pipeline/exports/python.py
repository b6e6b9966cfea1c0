"""A Python module that needs only NumPy: a function a target, and `predict` for a table."""

import keyword
import re
from typing import ClassVar

from caffeine.notation import Notation
from pipeline.exports.comments import comments
from pipeline.exports.names import Identifiers
from pipeline.exports.program import Program, Routine

_RESERVED = {
    *keyword.kwlist,
    "np",
    "warnings",
    "predict",
    "RANGES",
    "VALUES",
    "float",
    "max",
    "abs",
}
_PREAMBLE = """
import warnings

import numpy as np

RANGES = {{
{ranges}}}


def _checked(name, values):
    values, (low, high) = np.asarray(values, dtype=float), RANGES[name]
    slack = 1e-9 * max(abs(low), abs(high))
    if np.any((values < low - slack) | (values > high + slack)):
        warnings.warn(f"{{name}} is outside the modelled range, {{low}} to {{high}}", stacklevel=3)
    return values
"""
_TEXT = """

VALUES = {values!r}


def _index(name, values):
    matches = np.asarray(values, dtype=object)[..., None] == np.array(VALUES[name], dtype=object)
    if not matches.any(axis=-1).all():
        warnings.warn(f"{{name}} is none of {{VALUES[name]}}", stacklevel=3)
    return np.where(matches.any(axis=-1), matches.argmax(axis=-1), -1)
"""
_PREDICT = '''

def predict(_table):
    """Every target, from a dict or DataFrame whose columns have their original names."""
    return {{
{calls}    }}
'''


class PythonNotation(Notation):
    functions: ClassVar = {"max": "maximum", "min": "minimum", "atan": "arctan"}

    @staticmethod
    def equals(name: str, index: int) -> str:
        return f"np.where({name} == {index}, 1.0, 0.0)"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}**{self.group(exponent) if re.search('[^0-9.]', exponent) else exponent}"

    def call(self, name: str, arguments: list[str]) -> str:
        return "np." + super().call(name, arguments)

    def choose(self, left: str, right: str, then: str, otherwise: str) -> str:
        return self.call("where", [f"{left} <= {right}", then, otherwise])


def write(program: Program) -> str:
    names = Identifiers(program.columns, _RESERVED)
    ranges = {item.name: (item.low, item.high) for item in program.inputs if not item.is_text}
    values = {item.name: item.values for item in program.inputs if item.is_text}
    notes = ["Where an equation does not hold, its function gives NaN."]
    header = comments(program, names, "#", notes * any(r.clauses for r in program.routines))
    return (
        "# coding: utf-8\n#\n"  # else a name in the first two lines could declare another
        + "".join(f"{line}\n" for line in header)
        + _PREAMBLE.format(ranges="".join(f"    {n!r}: {pair!r},\n" for n, pair in ranges.items()))
        + _TEXT.format(values=values) * bool(values)
        + "".join(_function(routine, names) for routine in program.routines)
        + _PREDICT.format(calls="".join(_call(routine, names) for routine in program.routines))
    )


def _function(routine: Routine, names: Identifiers) -> str:
    arguments = [names[item.name] for item in routine.arguments]
    signature = ", ".join(["*"] * bool(arguments) + [*arguments, "**_unused"])
    local = Identifiers([step.name for step in routine.steps], {*_RESERVED, *arguments})
    steps = [local[step.name] for step in routine.steps]
    written = routine.written(PythonNotation, names, steps)
    lines = [
        f"{name} = {'_index' if item.is_text else '_checked'}({item.name!r}, {name})"
        for name, item in zip(arguments, routine.arguments, strict=True)
    ]
    lines += [f"{name} = {text}" for name, text in zip(steps, written.steps, strict=True)]
    tests = [*written.tests, *(f"{names[v.name]} >= 0" for v in routine.arguments if v.is_text)]
    if tests:
        lines.append("_holds = " + " & ".join(f"({test})" for test in tests))
    value = f"np.where(_holds, {written.result}, np.nan)[()]" if tests else written.result
    body = "".join(f"    {line}\n" for line in [*lines, f"return {value}"])
    return f"\n\ndef {names[routine.name]}({signature}):\n{body}"


def _call(routine: Routine, names: Identifiers) -> str:
    arguments = ", ".join(f"{names[v.name]}=_table[{v.name!r}]" for v in routine.arguments)
    return f"        {routine.name!r}: {names[routine.name]}({arguments}),\n"

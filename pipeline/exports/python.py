"""A Python module that needs only NumPy: a function a target, and `predict` for a table."""

import keyword
import re
from typing import ClassVar

from caffeine.model import Model
from caffeine.notation import Notation
from pipeline.exports.names import comments, identifiers
from pipeline.store.models import SavedModels

_RESERVED = {*keyword.kwlist, "np", "warnings", "predict", "RANGES", "float", "max", "abs"}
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
_PREDICT = '''

def predict(_table):
    """Every target, from a dict or DataFrame whose columns have their original names."""
    return {{
{calls}    }}
'''


class PythonNotation(Notation):
    functions: ClassVar = {"max": "maximum", "min": "minimum"}

    def power(self, base: str, exponent: str) -> str:
        return f"{base}**{self.group(exponent) if re.search('[^0-9.]', exponent) else exponent}"

    def call(self, name: str, arguments: list[str]) -> str:
        return "np." + super().call(name, arguments)

    def choose(self, left: str, right: str, then: str, otherwise: str) -> str:
        return self.call("where", [f"{left} <= {right}", then, otherwise])


def write(saved: SavedModels, models: dict[str, Model]) -> str:
    names = identifiers(saved, _RESERVED)
    ranges = [f"    {i.name!r}: ({i.low!r}, {i.high!r}),\n" for i in saved.used_inputs(models)]
    calls = [_call(target, model, names) for target, model in models.items()]
    header = "".join(f"# {line}\n" for line in comments(saved, models, names))
    return (
        "# coding: utf-8\n#\n"  # else a name in the first two lines could declare another
        + header
        + _PREAMBLE.format(ranges="".join(ranges))
        + "".join(_function(target, model, names) for target, model in models.items())
        + _PREDICT.format(calls="".join(calls))
    )


def _function(target: str, model: Model, names: dict[str, str]) -> str:
    arguments = [names[name] for name in model.used_inputs]
    signature = ", ".join(["*"] * bool(arguments) + [*arguments, "**_unused"])
    notation = PythonNotation([names[name] for name in model.inputs])
    terms = notation.terms(model.expression)
    lines = [
        f"def {names[target]}({signature}):",
        *(f"    {names[name]} = _checked({name!r}, {names[name]})" for name in model.used_inputs),
        "    return (",
        f"        {notation.add(terms[:1])}",
        *(f"        {'-' if minus else '+'} {term}" for minus, term in terms[1:]),
        "    )",
    ]
    return "\n\n" + "\n".join(lines) + "\n"


def _call(target: str, model: Model, names: dict[str, str]) -> str:
    arguments = ", ".join(f"{names[name]}=_table[{name!r}]" for name in model.used_inputs)
    return f"        {target!r}: {names[target]}({arguments}),\n"

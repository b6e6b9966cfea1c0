"""Finding a signal in a record: as it was asked for, or by arithmetic on what else was kept."""

import functools
import re

import numpy as np

from pipeline.errors import UserError
from pipeline.spice.failure import Failure, SampleError
from pipeline.study.record import Plot, Run
from pipeline.text.formula import Formula

_VECTOR = re.compile(
    r"(?<![\w.])([vi])\(\s*([^(),\s]+)\s*(?:,\s*([^(),\s]+)\s*)?\)|@[^\s\[]+\[\w+\]"
)
# Only what means the same to ngspice and to a formula.
_ARITHMETIC = re.compile(r"(?:x\d+|abs|[-+*/()\s]|[\d.]+(?:e[-+]?\d+)?(?!\w))*+")


class LackingError(Exception):
    """The record does not hold what a measurement needs."""


def signal_of(run: Run, analysis: str, expression: str) -> np.ndarray:
    plot = run.plots.get(analysis, {})
    if isinstance(found := plot.get(expression), Failure):
        raise SampleError(found.kind, found.reason)
    if found is not None:
        return found
    formula, parts = _arithmetic(expression)
    devices = run.devices if analysis == "op" else {}
    vectors = {
        name: np.array([devices[part[0]]]) if part[0] in devices else _vector(plot, *part.groups())
        for name, part in parts.items()
    }
    return formula.over(vectors)


@functools.cache
def _arithmetic(expression: str) -> tuple[Formula, dict[str, re.Match[str]]]:
    parts: dict[str, re.Match[str]] = {}

    def named(match: re.Match[str]) -> str:
        parts[name := f"x{len(parts)}"] = match
        return name

    text = _VECTOR.sub(named, expression)
    if not parts or not _ARITHMETIC.fullmatch(text) or text.count("x") != len(parts):
        raise LackingError
    try:
        return Formula(text, parts), parts
    except UserError:
        raise LackingError from None


def _vector(plot: Plot, kind: str | None, name: str | None, other: str | None) -> np.ndarray:
    if other:
        return _vector(plot, kind, name, None) - _vector(plot, kind, other, None)
    for key in (f"{kind}({name})", f"{name}#branch" if kind == "i" else name):
        if key and isinstance(vector := plot.get(key), np.ndarray):
            return vector
    raise LackingError

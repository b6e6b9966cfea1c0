"""What the three SPICE formats share: ngspice's expressions, for `.param` and B sources alike."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

import numpy as np

from caffeine.expression import Call, Sum, Term, evaluate, terms_in
from caffeine.notation import Notation, Signed
from pipeline.exports.names import Identifiers
from pipeline.exports.program import ZERO_CELSIUS, Listing, Program, Routine
from pipeline.store.indicators import numeric_inputs

# ngspice takes these for its own functions and variables wherever they stand.
_RESERVED = """
    abs acos acosh agauss arctan asin asinh atan atanh aunif ceil cos cosh defined div exp floor
    gauss hertz int limit ln log log10 max min mod nint not and or pow pwr sgn sin sinh sqr sqrt
    tan tanh temper ternary_fcn time unif var vec gnd
"""
# And these in a B source, or on a subcircuit's line.
_RESERVED_IN_SOURCES = "e pi u u2 uramp pwl ddt i v m params eq0 ne0 gt0 lt0 ge0 le0"
# A B source adds 1e-32 to every divisor. Smaller ones than this are scaled out of its reach.
_SMALLEST_DIVISOR, _SCALE = 1e-18, "1e100"
_PROBES = 64


class SpiceNotation(Notation):
    """Avoids `log`, `^` and `**`, whose meanings differ among simulators."""

    functions: ClassVar = {"log": "ln"}

    def add(self, terms: list[Signed]) -> str:
        """A leading minus is misread after a comma, and binds oddly; `0 - x` never is."""
        return super().add([(False, "0"), *terms] if terms[0][0] else terms)

    def constant_power(self, base: str, exponent: float) -> str:
        """Some simulators' `pow` drops the base's sign, so an odd power is split."""
        if exponent % 2 == 1:
            return self.group(self.multiply([base, super().constant_power(base, exponent - 1)]))
        return super().constant_power(base, exponent)


class _ScaledNotation(SpiceNotation):
    def divides_by(self, exponent: float) -> bool:
        """`pow` has no such error, and the base of a fractional power has no sign to lose."""
        return exponent < 0 and exponent % 1 == 0

    def divide(self, above: list[str], below: list[str]) -> str:
        return super().divide([_SCALE, *above], [_SCALE, *below])


def spice_names(program: Program, in_sources: bool = True) -> Identifiers:
    reserved = f"{_RESERVED} {_RESERVED_IN_SOURCES * in_sources}".split()
    return Identifiers(program.columns, reserved, str.lower)


def temperature(program: Program) -> tuple[dict[str, str], list[str]]:
    """The circuit's own for the input that stands for it, and a note that says so."""
    if (item := program.temperature) is None:
        return {}, []
    value = f"(temper + {ZERO_CELSIUS})" if item.unit == "K" else "temper"
    return {item.name: value}, [f"{item.name} follows the circuit's temperature."]


def in_spice(routine: Routine, arguments: Mapping[str, str], steps: Sequence[str]) -> Listing:
    notation = _ScaledNotation if _has_tiny_divisor(routine) else SpiceNotation
    return routine.written(notation, arguments, steps)


def all_of(tests: Sequence[str]) -> str:
    """1 if every comparison is true, else 0."""
    return "*".join(f"({test} ? 1 : 0)" for test in tests) or "1"


def guarded(written: Listing) -> str:
    """The result, divided by zero where it does not hold."""
    return f"({written.result})/({all_of(written.tests)})" if written.tests else written.result


def call(name: str, arguments: Iterable[str]) -> str:
    return f"{name}({', '.join(arguments)})"


def step_functions(
    routine: Routine, names: Identifiers, arguments: Sequence[str], fixed: Mapping[str, str]
) -> tuple[list[str], Listing]:
    """A `.func` line a step, and what calls those. The `fixed` inputs are written as given."""
    stems = [names.fresh(f"{names[routine.name]}_{step.name}") for step in routine.steps]
    calls = [call(stem, arguments) for stem in stems]
    written = in_spice(routine, {**names, **fixed}, calls)
    pairs = zip(calls, written.steps, strict=True)
    return [f".func {head} {{{text}}}" for head, text in pairs], written


def _has_tiny_divisor(routine: Routine) -> bool:
    random, model = np.random.default_rng(0), routine.model
    probes = {v.name: v.at(random.random(_PROBES)) for v in numeric_inputs(routine.arguments)}
    columns = [probes.get(name, np.ones(_PROBES)) for name in model.inputs]
    with np.errstate(all="ignore"):
        for step in routine.steps:
            columns.append(evaluate(step.expression, np.array(columns)) * np.ones(_PROBES))
        sums = [(part, np.array(columns)) for part in model.parts]
        for clause in routine.clauses:
            values = np.array([probes[name] for name in clause.inputs])
            sums.append((clause.expression(clause.inputs), values))
        return any(
            np.max(np.abs(evaluate(_reciprocal_part(term), values))) * _SMALLEST_DIVISOR > 1
            for total, values in sums
            for term in terms_in(total)
        )


def _reciprocal_part(term: Term) -> Sum:
    below = tuple(f for f in term.factors if not isinstance(f, Call) and f.exponent < 0)
    return Sum((Term(1.0, below),))

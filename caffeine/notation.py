"""One walk over an expression, which each language fills in with its own spelling.

SymPy's printers reorder terms and regroup constants, and none writes SPICE or Verilog-A.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from caffeine.expression import Call, Factor, Input, Power, Sum, Term

Signed = tuple[bool, str]  # whether a term is subtracted, and its text
_BASES = {"exp2": 2.0, "exp10": 10.0}
# A weight that is written with pi -> the whole numbers above and below the bar, and pi's power.
_RATIOS = [(above, 1) for above in (1, 2, 4, 8, 90, 180, 360)] + [(1, 2), (1, 4)]
_WITH_PI = {
    above / below * math.pi**power: (above, below, power)
    for above, below in _RATIOS
    for power in (1, -1)
}


def reads_as_one_name(name: str) -> bool:
    """`v(out)` does; `W/L` and `2x` need brackets among other factors."""
    return re.fullmatch(r"[^\W\d][\w.]*(\([^()]*\))?", name) is not None


class Notation:
    """The spelling of a C-like language; subclasses change what differs."""

    functions: ClassVar[dict[str, str]] = {}  # an operator's name -> ours, if another
    pi: str | None = None  # without a spelling, its digits are written

    def __init__(self, symbols: list[str]) -> None:
        self.symbols = symbols  # how each input is written

    def number(self, value: float) -> str:
        return repr(value)  # always a real: in Verilog-A, 1/2 is 0

    def signed(self, value: float) -> str:
        return self.add([(value < 0, self.number(abs(float(value))))])

    def clamped(self, text: str, low: float, high: float) -> str:
        return self.call("min", [self.call("max", [text, self.signed(low)]), self.signed(high)])

    @staticmethod
    def equals(name: str, index: int) -> str:
        """1 if so, else 0."""
        return f"(({name} == {index}) ? 1.0 : 0.0)"

    def group(self, text: str) -> str:
        return f"({text})"

    def add(self, terms: list[Signed]) -> str:
        text = " ".join(f"{'-' if minus else '+'} {term}" for minus, term in terms)
        return "-" * terms[0][0] + text[2:]

    def multiply(self, factors: list[str]) -> str:
        return "*".join(factors)

    def divide(self, above: list[str], below: list[str]) -> str:
        divisor = self.multiply(below)
        return f"{self.multiply(above)}/{self.group(divisor) if len(below) > 1 else divisor}"

    def power(self, base: str, exponent: str) -> str:
        """The base is a name, a number, or in brackets."""
        return self.call("pow", [base, exponent])

    def constant_power(self, base: str, exponent: float) -> str:
        return self.power(base, self.number(exponent))

    def call(self, name: str, arguments: list[str]) -> str:
        return f"{self.functions.get(name, name)}({', '.join(arguments)})"

    def choose(self, left: str, right: str, then: str, otherwise: str) -> str:
        """`then` if left <= right."""
        return f"((({left}) <= ({right})) ? ({then}) : ({otherwise}))"

    def is_bare(self, base: Sum) -> bool:
        """Whether a sum needs no brackets as a factor or the base of a power."""
        return False

    def divides_by(self, exponent: float) -> bool:
        """Whether such a power is written below the bar."""
        return exponent < 0

    def write(self, expression: Sum) -> str:
        return self.add(self.terms(expression))

    def terms(self, expression: Sum) -> list[Signed]:
        return [(term.weight < 0, self._term(term)) for term in expression.terms or [Term(0.0)]]

    def _term(self, term: Term) -> str:
        above, below = self._weight(abs(float(term.weight)))
        if below and any(isinstance(f, Call) and f.operator == "atan" for f in term.factors):
            above, below = [self.divide(above or [self.number(1.0)], below)], []  # 180/pi*atan(x)
        for factor in _with_shared_powers(term.factors):
            if not isinstance(factor, Call) and self.divides_by(factor.exponent):
                below.append(self._factor(replace(factor, exponent=-factor.exponent)))
            else:
                above.append(self._factor(factor))
        above = above or [self.number(1.0)]
        return self.divide(above, below) if below else self.multiply(above)

    def _weight(self, weight: float) -> tuple[list[str], list[str]]:
        """Its factors above and below the bar."""
        for value, (top, bottom, power) in _WITH_PI.items():
            if self.pi and math.isclose(weight, value, rel_tol=1e-13):
                above, below = ([self.number(n)] * (n != 1) for n in (top, bottom))
                (above if power > 0 else below).append(self.pi)
                return above, below
        return [self.number(weight)] * (weight != 1), []

    def _factor(self, factor: Factor) -> str:
        if isinstance(factor, Call):
            return self._operator(factor.operator, list(map(self.write, factor.arguments)))
        if isinstance(factor, Input):
            base = self.add([(factor.negated, self.symbols[factor.index])])
            bare = not factor.negated
        else:
            base, bare = self.write(factor.base), self.is_bare(factor.base)
        if factor.exponent == 0.5:
            return self.call("sqrt", [base])
        base = base if bare else self.group(base)
        return base if factor.exponent == 1 else self.constant_power(base, float(factor.exponent))

    def _operator(self, name: str, arguments: list[str]) -> str:
        if name in _BASES:
            return self.power(self.number(_BASES[name]), arguments[0])
        if name == "raise":
            return self.power(self.group(arguments[0]), arguments[1])
        if name == "lte":
            return self.choose(*arguments)
        return self.call(name, arguments)


def _with_shared_powers(factors: Sequence[Factor]) -> list[Factor]:
    """a**0.7/b**0.7 as (a/b)**0.7. Under a fractional power, no base is negative."""
    roots = [f for f in factors if isinstance(f, Input) and f.exponent % 1 and not f.negated]
    shown = list(factors)
    for size in dict.fromkeys(abs(root.exponent) for root in roots):
        group = [root for root in roots if abs(root.exponent) == size]
        if len(group) > 1:
            shared = max(root.exponent for root in group)
            ratio = tuple(replace(root, exponent=root.exponent / shared) for root in group)
            shown[shown.index(group[0])] = Power(Sum((Term(1.0, ratio),)), shared)
            for root in group[1:]:
                shown.remove(root)
    return shown

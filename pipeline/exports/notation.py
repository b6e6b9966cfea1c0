"""One walk over an expression, which each language fills in with its own spelling.

SymPy's printers reorder terms and regroup constants, and none writes SPICE or Verilog-A.
"""

from dataclasses import replace
from typing import ClassVar

from caffeine.expression import Call, Factor, Input, Sum, Term

Signed = tuple[bool, str]  # whether a term is subtracted, and its text
_BASES = {"exp2": 2.0, "exp10": 10.0}


class Notation:
    """The spelling of a C-like language; subclasses change what differs."""

    functions: ClassVar[dict[str, str]] = {}  # an operator's name -> ours, if another

    def __init__(self, symbols: list[str]) -> None:
        self.symbols = symbols  # how each input is written

    def number(self, value: float) -> str:
        return repr(value)  # always a real: in Verilog-A, 1/2 is 0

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

    def write(self, expression: Sum) -> str:
        return self.add(self.terms(expression))

    def terms(self, expression: Sum) -> list[Signed]:
        return [(term.weight < 0, self._term(term)) for term in expression.terms or [Term(0.0)]]

    def _term(self, term: Term) -> str:
        above, below = [], []
        for factor in term.factors:
            if not isinstance(factor, Call) and factor.exponent < 0:
                below.append(self._factor(replace(factor, exponent=-factor.exponent)))
            else:
                above.append(self._factor(factor))
        if abs(term.weight) != 1 or not above:
            above.insert(0, self.number(abs(float(term.weight))))
        return self.divide(above, below) if below else self.multiply(above)

    def _factor(self, factor: Factor) -> str:
        if isinstance(factor, Call):
            return self._operator(factor.operator, list(map(self.write, factor.arguments)))
        if isinstance(factor, Input):
            base, bare = (
                self.add([(factor.negated, self.symbols[factor.index])]),
                not factor.negated,
            )
        else:
            base, bare = self.write(factor.base), False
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

"""One walk over an expression, which each language fills in with its own spelling.

SymPy's printers reorder terms and regroup constants, and none writes SPICE or Verilog-A.
"""

import re
from dataclasses import replace
from typing import ClassVar

from caffeine.expression import Call, Factor, Input, Sum, Term
from caffeine.printing import number_text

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


def scientific(value: float) -> tuple[str, str]:
    """A constant's digits, and its power of ten, which is empty for everyday sizes."""
    digits, _, power = number_text(value).partition("e")
    return digits, power


def reads_as_one_name(name: str) -> bool:
    """`v(out)` does; `W/L` and `2x` need brackets among other factors."""
    return re.fullmatch(r"[^\W\d][\w.]*(\([^()]*\))?", name) is not None


class Typeset(Notation):
    """What LaTeX and MathML share: an equation in pieces, between which a line may break."""

    def sign(self, minus: bool) -> str:
        raise NotImplementedError

    def open_call(self, before: str, name: str) -> tuple[str, str]:
        """The text that opens a call after the factors `before`, and the text that closes it."""
        raise NotImplementedError

    def pieces(self, expression: Sum) -> list[str]:
        """A piece a term; the terms inside a long function are pieces too."""
        pieces: list[str] = []
        for term in expression.terms or [Term(0.0)]:
            sign = self.sign(term.weight < 0) if pieces or term.weight < 0 else ""
            first, *others = self._term_pieces(term)
            pieces += [sign + first, *others]
        return pieces

    def _term_pieces(self, term: Term) -> list[str]:
        for index, factor in enumerate(term.factors):
            if _is_long_call(factor):
                assert isinstance(factor, Call)
                rest = Term(abs(term.weight), term.factors[:index] + term.factors[index + 1 :])
                before = "" if rest == Term(1.0) else self._term(rest)
                opening, closing = self.open_call(before, factor.operator)
                inner = self.pieces(factor.arguments[0])
                return [opening + inner[0], *inner[1:-1], inner[-1] + closing]
        return [self._term(term)]


def _is_long_call(factor: Factor) -> bool:
    return (
        isinstance(factor, Call)
        and factor.operator in ("exp", "log", "tanh", "sin", "cos", "tan")
        and len(factor.arguments[0].terms) > 2
    )

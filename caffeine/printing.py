"""An expression as Python text and as a SymPy tree."""

from collections.abc import Sequence
from functools import cmp_to_key
from typing import Any

from caffeine.expression import Call, Factor, Input, Power, Sum, Term
from caffeine.notation import Notation, reads_as_one_name
from caffeine.operators import OPERATORS


def to_text(expression: Sum, names: Sequence[str]) -> str:
    """Python syntax, with every digit that the model uses."""
    return _Text(names).write(expression)


def number_text(value: float) -> str:
    digits = len(f"{abs(value):.14e}".split("e")[0].replace(".", "").rstrip("0"))
    if value == 0 or 1e-3 <= abs(value) < 1e5:
        return f"{value:.15g}"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent)}"


class _Text(Notation):
    def __init__(self, names: Sequence[str]) -> None:
        super().__init__([name if reads_as_one_name(name) else f"({name})" for name in names])
        self.pi = None if "pi" in map(str.lower, names) else "pi"

    def number(self, value: float) -> str:
        return number_text(value)

    def power(self, base: str, exponent: str) -> str:
        return f"{base}**{self.group(exponent)}"

    def constant_power(self, base: str, exponent: float) -> str:
        return f"{base}**{self.number(exponent)}"

    def choose(self, left: str, right: str, then: str, otherwise: str) -> str:
        return f"({then} if {left} <= {right} else {otherwise})"

    def is_bare(self, base: Sum) -> bool:
        match base:
            case Sum((Term(1, (Call(name),)),)):
                return name not in ("exp2", "exp10", "raise")
        return False


def to_sympy(expression: Sum, names: Sequence[str]) -> Any:
    """The same tree in SymPy, in its order but not rewritten, so that its size is known."""
    import sympy

    def number(value: float) -> Any:
        whole = value == int(value) and abs(value) < 1e4
        return sympy.Integer(int(value)) if whole else sympy.Float(value)

    def join(operation: Any, parts: list[Any]) -> Any:
        flat = [piece for part in parts for piece in operation.make_args(part)]
        flat.sort(key=cmp_to_key(sympy.Basic.compare))
        return operation(*sorted(flat, key=lambda part: not part.is_Number), evaluate=False)

    def power(base: Any, exponent: float) -> Any:
        if exponent == 1:
            return base
        exact = sympy.Rational(exponent) if exponent % 0.5 == 0 else sympy.Float(exponent)
        return sympy.Pow(base, exact, evaluate=False)

    def build(node: Sum | Term | Factor) -> Any:
        match node:
            case Sum(terms):
                return join(sympy.Add, [*map(build, terms)])
            case Term(weight, factors):
                scale = [] if weight == 1 else [number(weight)]
                return join(sympy.Mul, [*scale, *map(build, factors)])
            case Input(index, exponent, negated):
                symbol = sympy.Symbol(names[index])
                return power(-symbol if negated else symbol, exponent)
            case Power(base, exponent):
                return power(build(base), exponent)
            case Call(operator, arguments):
                return OPERATORS[operator].symbolic(sympy, *map(build, arguments))

    return build(expression)

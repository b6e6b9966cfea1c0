"""An expression as Python text and as a SymPy tree."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cmp_to_key
from typing import Any

from caffeine.expression import Call, Factor, Input, Power, Sum, Term
from caffeine.operators import OPERATORS

_READS_AS_ONE_NAME = re.compile(r"[^\W\d]\w*(\([^()]*\))?")


def to_text(expression: Sum, names: Sequence[str]) -> str:
    """Python syntax, with every digit that the model uses."""
    text = ""
    for term in expression.terms:
        plus, minus = (" + ", " - ") if text else ("", "-")
        text += (minus if term.weight < 0 else plus) + _term_text(term, names)
    return text or "0"


def number_text(value: float) -> str:
    digits = len(f"{abs(value):.14e}".split("e")[0].replace(".", "").rstrip("0"))
    if value == 0 or 1e-3 <= abs(value) < 1e5:
        return f"{value:.15g}"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent)}"


def _term_text(term: Term, names: Sequence[str]) -> str:
    above, below = [], []
    for factor in term.factors:
        if not isinstance(factor, Call) and factor.exponent < 0:
            below.append(_factor_text(replace(factor, exponent=-factor.exponent), names))
        else:
            above.append(_factor_text(factor, names))
    if abs(term.weight) != 1 or not above:
        above.insert(0, number_text(abs(term.weight)))
    if len(below) > 1:
        below = [f"({'*'.join(below)})"]
    return "/".join(["*".join(above), *below])


def _factor_text(factor: Factor, names: Sequence[str]) -> str:
    if isinstance(factor, Call):
        return OPERATORS[factor.operator].text.format(
            *(to_text(argument, names) for argument in factor.arguments)
        )
    if isinstance(factor, Power):
        base, is_atom = to_text(factor.base, names), _is_one_call(factor.base)
    else:
        base = names[factor.index]
        base = base if _READS_AS_ONE_NAME.fullmatch(base) else f"({base})"
        base, is_atom = (f"-{base}", False) if factor.negated else (base, True)
    if factor.exponent == 0.5:
        return f"sqrt({base})"
    base = base if is_atom else f"({base})"
    return base if factor.exponent == 1 else f"{base}**{number_text(factor.exponent)}"


def _is_one_call(total: Sum) -> bool:
    match total:
        case Sum((Term(1, (Call(),)),)):
            return True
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

"""A hand equation as an expression. The text is parsed, never run."""

import ast
import math
import re
from collections.abc import Sequence
from dataclasses import replace

from caffeine.expression import Call, Input, Power, Sum, Term, alone
from caffeine.operators import OPERATORS

MAX_LENGTH = 2000
MAX_NESTING = 200


def parse(text: str, names: Sequence[str]) -> Sum:
    """Python syntax, with `^` also a power. Raises ValueError."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"the equation is longer than {MAX_LENGTH} characters")
    longest_first = sorted(filter(None, names), key=len, reverse=True)
    pattern = "|".join(rf"(?<![\w.]){re.escape(name)}(?![\w(])" for name in longest_first)
    source = re.sub(pattern, lambda found: f"__{names.index(found[0])}", text)
    placeholders = {f"__{index}": index for index in range(len(names))}
    try:
        root = ast.parse(source.replace("^", "**").strip(), mode="eval").body
        return _read(root, placeholders, 0)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(f"cannot read the equation {text!r}") from None
    except ArithmeticError:
        raise ValueError(f"a constant in the equation {text!r} is not finite") from None


def _read(node: ast.expr, inputs: dict[str, int], depth: int) -> Sum:
    if depth > MAX_NESTING:
        raise ValueError(f"the equation nests deeper than {MAX_NESTING} operations")

    def read(child: ast.expr) -> Sum:
        return _read(child, inputs, depth + 1)

    match node:
        case ast.Constant(int() | float() as value):
            return _constant(float(value))
        case ast.Name(name) if name in inputs:
            return alone(Input(inputs[name]))
        case ast.Name("pi"):
            return _constant(math.pi)
        case ast.Name(name):
            raise ValueError(f"the equation names {name!r}, which is not an input")
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return _times(_constant(-1.0 if isinstance(sign, ast.USub) else 1.0), read(operand))
        case ast.BinOp(left, ast.Add(), right):
            return Sum(read(left).terms + read(right).terms)
        case ast.BinOp(left, ast.Sub(), right):
            return Sum(read(left).terms + _times(_constant(-1.0), read(right)).terms)
        case ast.BinOp(left, ast.Mult(), right):
            return _times(read(left), read(right))
        case ast.BinOp(left, ast.Div(), right):
            return _times(read(left), _raised(read(right), _constant(-1.0)))
        case ast.BinOp(left, ast.Pow(), right):
            return _raised(read(left), read(right))
        case ast.Call(ast.Name("sqrt"), [argument], []):
            return _raised(read(argument), _constant(0.5))
        case ast.Call(ast.Name("db"), [argument], []):
            magnitude = alone(Call("abs", (read(argument),)))
            return Sum((Term(20.0, (Call("log10", (magnitude,)),)),))
        case ast.Call(ast.Name("min" | "max") as function, [first, _, _, *_] as arguments, []):
            return read(ast.Call(function, [first, ast.Call(function, arguments[1:], [])], []))
        case ast.Call(ast.Name(name), arguments, []):
            name = "log" if name == "ln" else name
            if name in OPERATORS and len(arguments) == OPERATORS[name].arity:
                return alone(Call(name, tuple(map(read, arguments))))
            raise ValueError(f"the equation calls {name!r}: no such function of that many values")
    raise ValueError("an equation holds only numbers, inputs, + - * / ** and functions")


def _constant(value: float) -> Sum:
    if not math.isfinite(value):
        raise OverflowError
    return Sum((Term(value),))


def _value(total: Sum) -> float | None:
    return None if any(t.factors for t in total.terms) else sum(t.weight for t in total.terms)


def _times(a: Sum, b: Sum) -> Sum:
    for scale, other in ((_value(a), b), (_value(b), a)):
        if scale is not None:
            return Sum(tuple(Term(scale * t.weight, t.factors) for t in other.terms))
    x, y = (s.terms[0] if len(s.terms) == 1 else Term(1.0, (Power(s, 1.0),)) for s in (a, b))
    return Sum((Term(x.weight * y.weight, x.factors + y.factors),))


def _raised(base: Sum, exponent: Sum) -> Sum:
    number, power = _value(base), _value(exponent)
    if power is not None:
        if number is not None and (number >= 0 or power % 1 == 0):
            return _constant(number**power)
        return _spread(base, power) or alone(Power(base, power))
    if number is not None and number > 0:
        return alone(Call("exp", (_times(_constant(math.log(number)), exponent),)))
    return alone(Call("raise", (base, exponent)))


def _spread(base: Sum, power: float) -> Sum | None:
    """The power of each factor, where that cannot lose a sign: 1/(2*a*b), and sqrt(a)."""
    match base.terms:
        case (Term(1, (Input(index, 1),)),):
            return alone(Input(index, power))
        case (Term(weight, factors),) if power % 1 == 0:
            powers = [f for f in factors if not isinstance(f, Call)]
            if len(powers) == len(factors):
                raised = tuple(replace(f, exponent=f.exponent * power) for f in powers)
                return Sum((Term(weight**power, raised),))
    return None

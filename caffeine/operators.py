"""The operators, each described once, and the kinds of node that stand for them in kernels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

# The operators come last, and those that take one argument are POW to TANH.
SUM, TERM, INPUT, POW, EXP, EXP2, EXP10, LOG, LOG10, ABS, SIN, COS, TAN, TANH = range(14)
MAX, MIN, RAISE, LTE = range(14, 18)
KINDS = 18


class Operator(NamedTuple):
    """`text` is a Python template; `symbolic` takes the SymPy module, then the arguments."""

    kind: int
    arity: int
    text: str
    numeric: Callable[..., Any]
    symbolic: Callable[..., Any]


def _function(name: str) -> Callable[..., Any]:
    return lambda sympy, *args: getattr(sympy, name)(*args, evaluate=False)


def _power_of(base: int) -> Callable[..., Any]:
    return lambda sympy, a: sympy.Pow(base, a, evaluate=False)


def _log10(sympy: Any, a: Any) -> Any:
    scale = sympy.Float(0.434294481903252)
    return sympy.Mul(scale, sympy.log(a, evaluate=False), evaluate=False)


def _lte(sympy: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    test = sympy.Le(a, b, evaluate=False)
    return sympy.Piecewise((then, test), (otherwise, True), evaluate=False)


OPERATORS = {
    "exp": Operator(EXP, 1, "exp({})", np.exp, _function("exp")),
    "exp2": Operator(EXP2, 1, "(2**({}))", np.exp2, _power_of(2)),
    "exp10": Operator(EXP10, 1, "(10**({}))", lambda a: 10.0**a, _power_of(10)),
    "log": Operator(LOG, 1, "log({})", np.log, _function("log")),
    "log10": Operator(LOG10, 1, "(log({})/log(10))", np.log10, _log10),
    "abs": Operator(ABS, 1, "abs({})", np.abs, _function("Abs")),
    "sin": Operator(SIN, 1, "sin({})", np.sin, _function("sin")),
    "cos": Operator(COS, 1, "cos({})", np.cos, _function("cos")),
    "tan": Operator(TAN, 1, "tan({})", np.tan, _function("tan")),
    "tanh": Operator(TANH, 1, "tanh({})", np.tanh, _function("tanh")),
    "max": Operator(MAX, 2, "max({}, {})", np.maximum, _function("Max")),
    "min": Operator(MIN, 2, "min({}, {})", np.minimum, _function("Min")),
    "raise": Operator(RAISE, 2, "(({})**({}))", np.power, _function("Pow")),
    "lte": Operator(
        LTE, 4, "({2} if {0} <= {1} else {3})", lambda a, b, c, d: np.where(a <= b, c, d), _lte
    ),
}

# A sum raised to a constant is one kind of node, POW. These names allow one exponent each;
# "power" allows any.
FIXED_POWERS = {"product": 1.0, "inv": -1.0, "sqrt": 0.5, "square": 2.0}
OPERATOR_NAMES = ("power", *FIXED_POWERS, *OPERATORS)

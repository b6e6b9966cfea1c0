"""The operators, each described once, and the kinds of node that stand for them in kernels."""

import math
from collections.abc import Callable
from enum import Flag, auto
from typing import Any, NamedTuple

import numpy as np

# The order means nothing: kernels ask the tables at the end of this file about a kind.
KINDS = 20
SUM, TERM, INPUT, POW, EXP, EXP2, EXP10, LOG, LOG10, ABS, SIN, COS, TAN, TANH = range(14)
MAX, MIN, RAISE, LTE, ATAN, SINH = range(14, KINDS)


class Trait(Flag):
    NONE = 0
    EXPONENTIAL = auto()
    LOGARITHM = auto()
    ODD = auto()
    EVEN = auto()
    PERIODIC = auto()
    HOMOGENEOUS = auto()  # A positive factor on all arguments can be moved outside.
    SELECTION = auto()  # Its value is that of one of its arguments.


class Operator(NamedTuple):
    """`symbolic` takes the SymPy module, then the arguments."""

    kind: int
    arity: int
    numeric: Callable[..., Any]
    symbolic: Callable[..., Any]
    traits: Trait = Trait.NONE
    base: float = math.e  # Of an exponential or a logarithm.


def _function(name: str) -> Callable[..., Any]:
    return lambda sympy, *args: getattr(sympy, name)(*args, evaluate=False)


def _power_of(base: int) -> Callable[..., Any]:
    return lambda sympy, a: sympy.Pow(base, a, evaluate=False)


def _log10(sympy: Any, a: Any) -> Any:
    from sympy.codegen.cfunctions import log10

    return log10(a, evaluate=False)


def _lte(sympy: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    test = sympy.Le(a, b, evaluate=False)
    return sympy.Piecewise((then, test), (otherwise, True), evaluate=False)


def _choose(a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return np.where(a <= b, then, otherwise)


_EXTREME = Trait.HOMOGENEOUS | Trait.SELECTION

OPERATORS = {
    "exp": Operator(EXP, 1, np.exp, _function("exp"), Trait.EXPONENTIAL),
    "exp2": Operator(EXP2, 1, np.exp2, _power_of(2), Trait.EXPONENTIAL, 2),
    "exp10": Operator(EXP10, 1, lambda a: 10.0**a, _power_of(10), Trait.EXPONENTIAL, 10),
    "log": Operator(LOG, 1, np.log, _function("log"), Trait.LOGARITHM),
    "log10": Operator(LOG10, 1, np.log10, _log10, Trait.LOGARITHM, 10),
    "abs": Operator(ABS, 1, np.abs, _function("Abs"), Trait.EVEN | Trait.HOMOGENEOUS),
    "sin": Operator(SIN, 1, np.sin, _function("sin"), Trait.ODD | Trait.PERIODIC),
    "cos": Operator(COS, 1, np.cos, _function("cos"), Trait.EVEN | Trait.PERIODIC),
    "tan": Operator(TAN, 1, np.tan, _function("tan"), Trait.ODD | Trait.PERIODIC),
    "tanh": Operator(TANH, 1, np.tanh, _function("tanh"), Trait.ODD),
    "sinh": Operator(SINH, 1, np.sinh, _function("sinh"), Trait.ODD),
    "atan": Operator(ATAN, 1, np.arctan, _function("atan"), Trait.ODD),
    "max": Operator(MAX, 2, np.maximum, _function("Max"), _EXTREME),
    "min": Operator(MIN, 2, np.minimum, _function("Min"), _EXTREME),
    "raise": Operator(RAISE, 2, np.power, _function("Pow")),
    "lte": Operator(LTE, 4, _choose, _lte, Trait.SELECTION),
}

# A sum raised to a constant is one kind of node, POW. These names allow one exponent each;
# "power" allows any.
FIXED_POWERS = {"product": 1.0, "inv": -1.0, "sqrt": 0.5, "square": 2.0}
OPERATOR_NAMES = ("power", *FIXED_POWERS, *OPERATORS)


def _table(entry: Callable[[Operator], Any], default: Any) -> np.ndarray:
    """An entry for each kind. Numba compiles a global array in as a constant."""
    entries = {operator.kind: entry(operator) for operator in OPERATORS.values()}
    return np.array([entries.get(kind, default) for kind in range(KINDS)])


def _having(trait: Trait) -> np.ndarray:
    return _table(lambda operator: bool(trait & operator.traits), False)


ONLY = np.eye(KINDS, dtype=bool)  # Row k holds for kind k alone.
ARITY = _table(lambda operator: operator.arity, 0) + ONLY[POW]
RATE = _table(lambda operator: math.log(operator.base), 1.0)
IS_OPERATOR = ARITY > 0
IS_FACTOR = IS_OPERATOR | ONLY[INPUT]
IS_PART = IS_FACTOR | ONLY[TERM]  # It can be removed from its parent.
HAS_EXPONENT = ONLY[INPUT] | ONLY[POW]
HAS_VALUE = HAS_EXPONENT | ONLY[TERM]
IS_EXPONENTIAL = _having(Trait.EXPONENTIAL)
IS_LOGARITHM = _having(Trait.LOGARITHM)
IS_ODD = _having(Trait.ODD)
IS_SYMMETRIC = _having(Trait.ODD | Trait.EVEN)
IS_PERIODIC = _having(Trait.PERIODIC)
IS_HOMOGENEOUS = _having(Trait.HOMOGENEOUS) | ONLY[POW]
IS_SELECTION = _having(Trait.SELECTION)

"""Users' formulas: arithmetic and comparisons over named values, with SPICE numbers.

`^` is a power, `log` and `ln` are natural, and names ignore case, as in a deck.
"""

import ast
import difflib
import functools
import math
import operator
import re
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import simpleeval

from pipeline.errors import UserError
from pipeline.text.names import find_name
from pipeline.text.numbers import NUMBER, SCALES, parse_number, refuse_ambiguous

MAX_LENGTH = 2000
MAX_DEPTH = 100
FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name) for name in ("sqrt", "exp", "log", "log10", "floor", "ceil")},
    **{name: getattr(np, name) for name in ("abs", "sin", "cos", "tan", "tanh", "atan")},
    "ln": np.log,
    "db": lambda x: 20 * np.log10(np.abs(x)),
    "min": lambda *values: functools.reduce(np.minimum, values),
    "max": lambda *values: functools.reduce(np.maximum, values),
}


def _as_number(test: Callable[..., Any]) -> Callable[..., Any]:
    """The test giving 1 or 0; NumPy's booleans do not add or subtract as numbers."""
    return lambda *values: 1.0 * test(*values)


_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: _as_number(operator.not_),
    ast.Lt: _as_number(operator.lt),
    ast.LtE: _as_number(operator.le),
    ast.Gt: _as_number(operator.gt),
    ast.GtE: _as_number(operator.ge),
    ast.Eq: _as_number(operator.eq),
    ast.NotEq: _as_number(operator.ne),
}
_SYNTAX = (
    *_OPERATORS,
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.And, ast.Or, ast.Compare, ast.IfExp),
    *(ast.Call, ast.Name, ast.Load, ast.Constant),
)
_GREATER = {ast.Gt: 1, ast.GtE: 1, ast.Lt: -1, ast.LtE: -1}
_KEYWORDS = ("and", "or", "not", "if", "else")


class Formula:
    """A checked formula over `known` names, which may be any text, such as `v(out)`.

    `names` holds those that it uses, in lower case; values are looked up by these.
    """

    def __init__(self, text: str, known: Collection[str]) -> None:
        self.text = text
        self.names: list[str] = []
        if len(text) > MAX_LENGTH:
            raise UserError(f"a formula may have at most {MAX_LENGTH:,} characters")
        lower = {name.lower() for name in known}
        python = _as_python(text, lower, lambda match: self._translate(match, lower))
        try:
            self._tree = ast.parse(python.replace("#", "?"), mode="eval").body  # no comments
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise UserError(f"cannot read the formula `{text}`") from None
        self._check(self._tree, depth=0)

    @property
    def is_condition(self) -> bool:
        negated = isinstance(getattr(self._tree, "op", None), ast.Not)
        return negated or isinstance(self._tree, ast.Compare | ast.BoolOp | ast.IfExp)

    def __call__(self, values: Mapping[str, float]) -> float:
        """The value: NaN or infinite where undefined, and 1 or 0 for a comparison."""
        return float(self.over(values))

    def over(self, values: Mapping[str, Any]) -> Any:
        """The same for arrays of values, if the formula has no `and`, `or`, `not` or `if`."""
        return self._value(self._tree, values)

    def margins(self, values: Mapping[str, float]) -> list[float]:
        """By how much each part of a condition such as `a > 1 and 2 < b < 3` holds."""
        return self._margins(self._tree, values)

    def _margins(self, node: ast.expr, values: Mapping[str, float]) -> list[float]:
        if isinstance(node, ast.BoolOp):
            parts = [self._margins(part, values) for part in node.values]
            if isinstance(node.op, ast.Or):
                return [max(map(min, parts))]
            return [margin for part in parts for margin in part]
        if isinstance(node, ast.Compare) and all(type(op) in _GREATER for op in node.ops):
            sides = [self._value(side, values) for side in (node.left, *node.comparators)]
            pairs = zip(node.ops, sides, sides[1:], strict=False)
            return [float(_GREATER[type(op)] * (left - right)) for op, left, right in pairs]
        return [1.0 if self._value(node, values) else -1.0]

    def _value(self, node: ast.expr, values: Mapping[str, Any]) -> Any:
        evaluator = _LOCAL.evaluator
        evaluator.names = {f"_{i}": values[name] for i, name in enumerate(self.names)}
        with np.errstate(all="ignore"):
            return evaluator.eval(self.text, previously_parsed=node)

    def _translate(self, match: re.Match[str], known: set[str]) -> str:
        word = match["word"].lower()
        if (word in _KEYWORDS and word not in known) or (match["call"] and word in FUNCTIONS):
            return match[0].lower()
        if match["call"]:
            raise UserError(f"`{self.text}`: {unknown('function', word, FUNCTIONS)}")
        if word in known:
            if word not in self.names:
                self.names.append(word)
            return f"_{self.names.index(word)}"
        if word == "pi":
            return repr(math.pi)
        raise UserError(f"`{self.text}`: {unknown('name', word, known)}")

    def _check(self, node: ast.AST, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise UserError(f"a formula may nest at most {MAX_DEPTH} operations")
        allowed = isinstance(node, _SYNTAX)
        if isinstance(node, ast.Constant):
            allowed = isinstance(node.value, float)
        elif isinstance(node, ast.Name):
            allowed = node.id in FUNCTIONS or node.id in (f"_{i}" for i in range(len(self.names)))
        elif isinstance(node, ast.Call):
            name = getattr(node.func, "id", "")
            many = name in ("min", "max")
            allowed = name in FUNCTIONS and (len(node.args) > 1 if many else len(node.args) == 1)
        if not allowed:
            raise UserError(f"cannot read the formula `{self.text}`")
        for child in ast.iter_child_nodes(node):
            self._check(child, depth + 1)


def plain_formula(text: str, names: Collection[str]) -> str:
    """A formula as `caffeine` reads it: with plain numbers, and with `names` in their own case."""

    def spelt(match: re.Match[str]) -> str:
        name = None if match["call"] else find_name(match["word"], names)
        built_in = match["call"] or match["word"].lower() == "pi"
        return name or (match[0].lower() if built_in else match[0])

    return _as_python(text, {name.lower() for name in names}, spelt)


def _as_python(text: str, known: set[str], word_as: Callable[[re.Match[str]], str]) -> str:
    """Rewrite the numbers and `^`, and each word as `word_as` says. `known` is in lower case."""

    def translate(match: re.Match[str]) -> str:
        if match["word"]:
            return word_as(match)
        if match[0] == "^":
            return "**"
        letters = match[0].removeprefix(match["digits"]).lower()
        if letters and letters not in SCALES and (letters in known or letters == "pi"):
            raise UserError(f"`{text}`: for a product, write {match['digits']}*{letters}")
        return repr(parse_number(match[0]))

    refuse_ambiguous(text)
    source = " ".join(text.replace("\N{MINUS SIGN}", "-").split())
    odd = sorted((n for n in known if n and not n.isidentifier() and n in source.lower()), key=len)
    word = "|".join([*(rf"{re.escape(name)}(?!\w)" for name in odd[::-1]), r"[^\W\d]\w*"])
    token = rf"(?P<word>{word})(?P<call> ?\()?|(?![+-]){NUMBER.pattern}|\^"
    return re.sub(token, translate, source, flags=re.IGNORECASE)


def unknown(what: str, name: str, known: Collection[str]) -> str:
    """A message for a name that is not known, with the nearest that is."""
    if close := difflib.get_close_matches(name.lower(), list(known), n=1):
        return f"no {what} {name}; did you mean {close[0]}?"
    return f"no {what} {name}; there are: {', '.join(sorted(known)[:30]) or 'none'}"


@contextmanager
def at_key(key: str) -> Iterator[None]:
    """Say under which key of the study file a mistake was found."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{key}: {error}") from None


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.evaluator = simpleeval.SimpleEval(operators=_OPERATORS, functions=FUNCTIONS)


_LOCAL = _PerThread()

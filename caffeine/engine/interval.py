"""Interval arithmetic: a proof that a tree is finite over the whole box of its inputs."""

import math

from caffeine.engine.data import Inputs
from caffeine.engine.kernel import kernel
from caffeine.engine.tree import Tree, end, is_whole
from caffeine.operators import (
    ABS,
    ATAN,
    COS,
    INPUT,
    IS_EXPONENTIAL,
    IS_LOGARITHM,
    MAX,
    MIN,
    POW,
    RAISE,
    RATE,
    SIN,
    SINH,
    SUM,
    TAN,
    TANH,
    TERM,
)

Interval = tuple[float, float]

# Sums are widened by this share of their terms. It covers rounding, and keeps poles off the box.
MARGIN = 2e-3
HUGE = 1e60
UNDEFINED = (math.nan, math.nan)


@kernel
def enclose(tree: Tree, inputs: Inputs) -> bool:
    """Set every node's bounds, a TERM's without its weight. False if one may be undefined."""
    for node in range(end(tree, 0) - 1, -1, -1):
        record = tree[node]
        if record["kind"] == INPUT:
            index = record["input"]
            low, high = _power(inputs.low[index], inputs.high[index], record["value"])
        elif record["kind"] == TERM:
            low, high = _term(tree, node)
        elif record["kind"] == SUM:
            low, high = _sum(tree, node)
        else:
            low, high = _operator(tree, node)
        if not -HUGE < low <= high < HUGE:
            return False
        record["low"], record["high"] = low, high
    return True


@kernel
def _product(a: float, b: float, c: float, d: float) -> Interval:
    return min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)


@kernel
def _term(tree: Tree, term: int) -> Interval:
    low, high, factor = 1.0, 1.0, term + 1
    while factor < end(tree, term):
        low, high = _product(low, high, tree[factor]["low"], tree[factor]["high"])
        factor = end(tree, factor)
    return low, high


@kernel
def _sum(tree: Tree, total: int) -> Interval:
    low, high, term = 0.0, 0.0, total + 1
    while term < end(tree, total):
        a, b = tree[term]["value"] * tree[term]["low"], tree[term]["value"] * tree[term]["high"]
        margin = MARGIN if a != b else 0.0
        low += min(a, b) - margin * abs(min(a, b))
        high += max(a, b) + margin * abs(max(a, b))
        term = end(tree, term)
    return low, high


@kernel
def _power(low: float, high: float, exponent: float) -> Interval:
    if exponent == 1.0:
        return low, high
    reaches_zero = low <= 0.0 <= high
    if (low < 0.0 and not is_whole(exponent)) or (reaches_zero and exponent < 0.0):
        return UNDEFINED
    a, b = low**exponent, high**exponent
    if reaches_zero and exponent > 0.0:
        return min(a, b, 0.0), max(a, b)
    return min(a, b), max(a, b)


@kernel
def _sine(low: float, high: float) -> Interval:
    a, b = math.sin(low), math.sin(high)
    trough, peak = _passes(low, high, -0.5 * math.pi), _passes(low, high, 0.5 * math.pi)
    return -1.0 if trough else min(a, b), 1.0 if peak else max(a, b)


@kernel
def _passes(low: float, high: float, phase: float) -> bool:
    """Whether the interval holds `phase` plus a whole number of turns."""
    return (phase - low) % (2 * math.pi) <= high - low


@kernel
def _operator(tree: Tree, node: int) -> Interval:
    kind, low, high = tree[node]["kind"], tree[node + 1]["low"], tree[node + 1]["high"]
    if kind == POW:
        return _power(low, high, tree[node]["value"])
    if IS_EXPONENTIAL[kind]:
        return math.exp(RATE[kind] * low), math.exp(RATE[kind] * high)
    if IS_LOGARITHM[kind]:
        if low <= 0.0:
            return UNDEFINED
        return math.log(low) / RATE[kind], math.log(high) / RATE[kind]
    if kind == ABS:
        return max(low, -high, 0.0), max(high, -low)
    if kind in (SIN, COS):
        shift = 0.0 if kind == SIN else 0.5 * math.pi
        return _sine(low + shift, high + shift)
    if kind == TAN:
        pole = _passes(low, high, 0.5 * math.pi) or _passes(low, high, -0.5 * math.pi)
        return UNDEFINED if pole else (math.tan(low), math.tan(high))
    if kind == TANH:
        return math.tanh(low), math.tanh(high)
    if kind == SINH:
        return math.sinh(low), math.sinh(high)
    if kind == ATAN:
        return math.atan(low), math.atan(high)
    second = end(tree, node + 1)
    other_low, other_high = tree[second]["low"], tree[second]["high"]
    if kind == MAX:
        return max(low, other_low), max(high, other_high)
    if kind == MIN:
        return min(low, other_low), min(high, other_high)
    if kind == RAISE:
        if low <= 0.0:
            return UNDEFINED
        low, high = _product(math.log(low), math.log(high), other_low, other_high)
        return math.exp(low), math.exp(high)
    then = tree[end(tree, second)]
    otherwise = tree[end(tree, end(tree, second))]
    return min(then["low"], otherwise["low"]), max(then["high"], otherwise["high"])

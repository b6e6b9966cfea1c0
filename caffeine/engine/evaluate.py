"""The evaluator: every node's column, from the leaves up, and the slopes, from the root down.

Trees must have passed `enclose`, so nothing here is protected and nothing is undefined.
"""

import math

import numpy as np

from caffeine.engine import columns
from caffeine.engine.columns import Column
from caffeine.engine.data import Inputs
from caffeine.engine.kernel import kernel
from caffeine.engine.tree import Tree, end, is_whole
from caffeine.operators import (
    ABS,
    ARITY,
    ATAN,
    COS,
    INPUT,
    IS_EXPONENTIAL,
    IS_FACTOR,
    IS_LOGARITHM,
    IS_OPERATOR,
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


@kernel
def evaluate(tree: Tree, root: int, inputs: Inputs, values: np.ndarray) -> None:
    """Fill values[node] for the subtree at `root`. A TERM's column leaves out its weight."""
    for node in range(end(tree, root) - 1, root - 1, -1):
        kind = tree[node]["kind"]
        if kind == TERM:
            multiply_factors(tree, node, -1, inputs, values, values[node])
        elif kind == SUM:
            add_terms(tree, node, values)
        elif kind != INPUT:
            _apply(tree, node, values)


@kernel
def add_terms(tree: Tree, total: int, values: np.ndarray) -> None:
    columns.fill(values[total], 0.0)
    term = total + 1
    while term < end(tree, total):
        columns.add_scaled(values[total], tree[term]["value"], values[term])
        term = end(tree, term)


@kernel
def multiply_factors(
    tree: Tree, term: int, skipped: int, inputs: Inputs, values: np.ndarray, out: Column
) -> None:
    """The product of a term's factors but one. Real powers of inputs share one exponential."""
    logged, factor = False, term + 1
    while factor < end(tree, term):
        record = tree[factor]
        if record["kind"] == INPUT and factor != skipped and not is_whole(record["value"]):
            if not logged:
                columns.fill(out, 0.0)
            columns.add_scaled(out, record["value"], inputs.logs[record["input"]])
            logged = True
        factor = end(tree, factor)
    if logged:
        columns.exponentiate(out)
    else:
        columns.fill(out, 1.0)
    factor = term + 1
    while factor < end(tree, term):
        record = tree[factor]
        if factor != skipped and record["kind"] != INPUT:
            columns.multiply_by(out, values[factor])
        elif factor != skipped and is_whole(record["value"]):
            columns.multiply_by_power(out, inputs.values[record["input"]], int(record["value"]))
        factor = end(tree, factor)


@kernel
def raise_to(out: Column, a: Column, exponent: float) -> None:
    if is_whole(exponent):
        columns.fill(out, 1.0)
        columns.multiply_by_power(out, a, int(exponent))
    else:
        columns.logarithm(out, a)
        for r in range(len(out)):
            out[r] *= exponent
        columns.exponentiate(out)


@kernel
def _apply(tree: Tree, node: int, values: np.ndarray) -> None:
    kind, out, a = tree[node]["kind"], values[node], values[node + 1]
    if kind == POW:
        raise_to(out, a, tree[node]["value"])
    elif IS_EXPONENTIAL[kind]:
        columns.scale(out, RATE[kind], a)
        columns.exponentiate(out)
    elif IS_LOGARITHM[kind]:
        columns.logarithm(out, a)
        for r in range(len(out)):
            out[r] /= RATE[kind]
    elif kind == ABS:
        for r in range(len(out)):
            out[r] = abs(a[r])
    elif kind == TANH:
        columns.scale(out, 2.0, a)
        columns.exponentiate(out)
        for r in range(len(out)):
            out[r] = 1.0 - 2.0 / (out[r] + 1.0)
    elif kind == SINH:
        columns.scale(out, 1.0, a)
        columns.exponentiate(out)
        for r in range(len(out)):
            out[r] = 0.5 * (out[r] - 1.0 / out[r])
    elif ARITY[kind] == 1:
        for r in range(len(out)):
            out[r] = _trigonometric(kind, a[r])
    else:
        second = end(tree, node + 1)
        b = values[second]
        if kind in (MAX, MIN):
            for r in range(len(out)):
                out[r] = a[r] if (a[r] > b[r]) == (kind == MAX) else b[r]
        elif kind == RAISE:
            columns.logarithm(out, a)
            columns.multiply_by(out, b)
            columns.exponentiate(out)
        else:
            then, otherwise = values[end(tree, second)], values[end(tree, end(tree, second))]
            for r in range(len(out)):
                out[r] = then[r] if a[r] <= b[r] else otherwise[r]


@kernel
def _trigonometric(kind: int, x: float) -> float:
    if kind in (SIN, COS):
        return math.sin(x) if kind == SIN else math.cos(x)
    return math.tan(x) if kind == TAN else math.atan(x)


@kernel
def _slope(kind: int, x: float, value: float) -> float:
    """Of abs, or a trigonometric or hyperbolic function, whose value at x is `value`."""
    if kind in (SIN, COS):
        return math.cos(x) if kind == SIN else -math.sin(x)
    if kind in (TAN, TANH):
        return 1.0 + value * value if kind == TAN else 1.0 - value * value
    if kind == SINH:
        return math.sqrt(1.0 + value * value)
    return 1.0 / (1.0 + x * x) if kind == ATAN else math.copysign(1.0, x)


@kernel
def differentiate(tree: Tree, inputs: Inputs, values: np.ndarray, slopes: np.ndarray) -> None:
    """Given slopes[0], fill in the slope of the root with respect to each node's column."""
    for node in range(end(tree, 0)):
        kind, child = tree[node]["kind"], node + 1
        if IS_OPERATOR[kind]:
            _pass_down(tree, node, values, slopes)
        while not IS_FACTOR[kind] and child < end(tree, node):
            if kind == SUM and tree[child]["length"] > 1:
                columns.scale(slopes[child], tree[child]["value"], slopes[node])
            elif IS_OPERATOR[tree[child]["kind"]]:
                multiply_factors(tree, node, child, inputs, values, slopes[child])
                columns.multiply_by(slopes[child], slopes[node])
            child = end(tree, child)


@kernel
def _pass_down(tree: Tree, node: int, values: np.ndarray, slopes: np.ndarray) -> None:
    """The chain rule through one operator."""
    kind, value, a = tree[node]["kind"], values[node], values[node + 1]
    slope, out = slopes[node], slopes[node + 1]
    if kind == POW:
        exponent = tree[node]["value"]
        at_zero = 1.0 if exponent == 1.0 else 0.0
        for r in range(len(out)):
            ratio = exponent * value[r] / a[r]
            out[r] = ratio if a[r] != 0.0 else at_zero
    elif IS_EXPONENTIAL[kind]:
        columns.scale(out, RATE[kind], value)
    elif IS_LOGARITHM[kind]:
        columns.fill(out, 1.0 / RATE[kind])
        columns.multiply_by_power(out, a, -1)
    elif ARITY[kind] == 1:
        for r in range(len(out)):
            out[r] = _slope(kind, a[r], value[r])
    elif kind == RAISE:
        second = end(tree, node + 1)
        columns.multiply(out, 1.0, value, values[second])
        columns.multiply_by_power(out, a, -1)
        columns.logarithm(slopes[second], a)
        columns.multiply_by(slopes[second], value)
        columns.multiply_by(slopes[second], slope)
    else:
        # A selection passes the slope to whichever argument it took.
        argument = node + 1
        while argument < end(tree, node):
            taken, share = values[argument], slopes[argument]
            for r in range(len(out)):
                share[r] = slope[r] * (taken[r] == value[r])
            argument = end(tree, argument)
        return
    columns.multiply_by(out, slope)

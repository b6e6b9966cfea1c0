"""Between expressions in the user's units and the packed trees that kernels work on."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from caffeine.engine.data import Data
from caffeine.engine.tree import NODE, Tree
from caffeine.expression import Call, Factor, Input, Power, Sum, Term
from caffeine.operators import INPUT, OPERATORS, POW, SUM, TERM

_NAMES = {operator.kind: name for name, operator in OPERATORS.items()}


def unpack(tree: Tree, scale: np.ndarray) -> Sum:
    """The expression of a tree whose weights `shorten` has put in the user's units."""
    used = tree[: tree["length"][0]]
    kinds, lengths, indices = (used[field].tolist() for field in ("kind", "length", "input"))
    values = [float(f"{value:.14g}") for value in used["value"].tolist()]

    def children(node: int) -> Iterator[Any]:
        child = node + 1
        while child < node + lengths[node]:
            yield build(child)
            child += lengths[child]

    def build(node: int) -> Sum | Term | Factor:
        kind, value = kinds[node], values[node]
        if kind == SUM:
            return Sum(tuple(sorted(children(node), key=_reading_order)))
        if kind == TERM:
            return Term(value, tuple(children(node)))
        if kind == INPUT:
            return Input(indices[node], value, bool(scale[indices[node]] < 0 and value % 1))
        if kind == POW:
            return Power(next(children(node)), value)
        return Call(_NAMES[kind], tuple(children(node)))

    return Sum(tuple(sorted(children(0), key=lambda t: (bool(t.factors), _reading_order(t)))))


def _reading_order(term: Term) -> tuple[Any, ...]:
    """Added terms before subtracted ones, simple before nested, then by input."""
    inputs = [(f.index, -f.exponent) for f in term.factors if isinstance(f, Input)]
    return term.weight < 0, not term.factors, len(term.factors) - len(inputs), len(inputs), inputs


def pack(expression: Sum, data: Data, held: Collection[float] | None = None) -> Tree:
    """A tree of exactly the needed length, on normalised data, with free weights.

    Given `held`, exponents of any other magnitude are free too.
    """
    nodes: list[tuple[Any, ...]] = []

    def add(kind: int, value: float, children: tuple[Any, ...], index: int = 0) -> None:
        at = len(nodes)
        nodes.append(())
        for child in children:
            visit(child)
        tuned = kind in (INPUT, POW) and held is not None and abs(value) not in held
        nodes[at] = (kind, kind == TERM or tuned, False, len(nodes) - at, index, value, 0.0, 0.0)

    def visit(node: Sum | Term | Factor) -> None:
        match node:
            case Sum(terms):
                add(SUM, 0.0, terms)
            case Term(weight, factors):
                for factor in factors:
                    if isinstance(factor, Input):
                        scale = data.inputs.scale[factor.index] * (-1 if factor.negated else 1)
                        weight *= scale**factor.exponent
                add(TERM, weight, factors)
            case Input(index, exponent):
                add(INPUT, exponent, (), index)
            case Power(base, exponent):
                add(POW, exponent, (base,))
            case Call(operator, arguments):
                add(OPERATORS[operator].kind, 0.0, arguments)

    with np.errstate(all="ignore"):
        visit(Sum(tuple(Term(t.weight / data.unit, t.factors) for t in expression.terms)))
    return np.array(nodes, NODE)

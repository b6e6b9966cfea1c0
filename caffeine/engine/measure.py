"""How big a tree is: SymPy's node count, the paper's complexity, and nesting."""

import numpy as np

from caffeine.engine.kernel import kernel
from caffeine.engine.tree import Tree, count_children, end, is_whole, offset_of, parent_of
from caffeine.operators import (
    EXP2,
    EXP10,
    INPUT,
    IS_HOMOGENEOUS,
    IS_LOGARITHM,
    IS_OPERATOR,
    LTE,
    POW,
    SUM,
    TERM,
)

BASIS_COST = 10.0
EXPONENT_COST = 0.25


@kernel
def is_alone(tree: Tree, factor: int) -> bool:
    """Whether it is the only factor of its term."""
    return tree[factor - 1]["kind"] == TERM and end(tree, factor - 1) == end(tree, factor)


@kernel
def is_homogeneous(tree: Tree, operator: int) -> bool:
    """Whether scaling the operator's arguments can be undone by a weight outside it."""
    kind = tree[operator]["kind"]
    if IS_LOGARITHM[kind]:
        return is_alone(tree, operator) and offset_of(tree, parent_of(tree, operator - 1)) >= 0
    return bool(IS_HOMOGENEOUS[kind])


@kernel
def printed_sign(tree: Tree, term: int, scale: np.ndarray) -> float:
    """What the weight's sign is multiplied by once negative inputs get theirs back."""
    sign, factor = 1.0, term + 1
    while factor < end(tree, term):
        record = tree[factor]
        if record["kind"] == INPUT and scale[record["input"]] < 0 and record["value"] % 2 == 1:
            sign = -sign
        factor = end(tree, factor)
    return sign


@kernel
def best_unit(tree: Tree, operator: int, scale: np.ndarray) -> int:
    """The positive term under an operator that saves most nodes by having weight 1, or -1."""
    best, most, argument = -1, 0, operator + 1
    while argument < end(tree, operator):
        term = argument + 1
        while term < end(tree, argument):
            factors = count_children(tree, term)
            merit = 3 if factors == 1 else 1 + min(factors, 1)
            if merit > most and tree[term]["value"] * printed_sign(tree, term, scale) > 0:
                best, most = term, merit
            term = end(tree, term)
        argument = end(tree, argument)
    return best


@kernel
def mark_units(tree: Tree, scale: np.ndarray) -> None:
    """Choose the weights that will print as 1."""
    for node in range(end(tree, 0)):
        tree[node]["unit"] = False
    for node in range(end(tree, 0)):
        if IS_OPERATOR[tree[node]["kind"]] and is_homogeneous(tree, node):
            term = best_unit(tree, node, scale)
            if term >= 0:
                tree[term]["unit"] = True


@kernel
def count_nodes(tree: Tree, scale: np.ndarray) -> int:
    """The size of the tree in SymPy, with its units as marked."""
    size = 0
    for node in range(end(tree, 0)):
        record = tree[node]
        kind = record["kind"]
        if kind == SUM:
            size += count_children(tree, node) != 1
        elif kind == TERM:
            factors = count_children(tree, node)
            weighted = factors == 0 or not record["unit"]
            size += weighted + (factors + weighted > 1)
        elif kind == INPUT:
            negated = scale[record["input"]] < 0 and not is_whole(record["value"])
            size += 1 + 2 * (record["value"] != 1.0) + 2 * negated
        elif kind == POW:
            size += 2 * (record["value"] != 1.0)
        else:
            size += 5 if kind == LTE else 1 + (kind in (EXP2, EXP10))
    return size


@kernel
def size_of(tree: Tree, scale: np.ndarray) -> int:
    """The size that a canonical tree will have in SymPy, at most."""
    mark_units(tree, scale)
    return count_nodes(tree, scale)


@kernel
def complexity_of(tree: Tree) -> float:
    """Equation (1) of the paper. A basis's nodes are its operators, weights and variable combos."""
    total, basis = 0.0, 1
    while basis < end(tree, 0):
        total += BASIS_COST * (tree[basis]["length"] > 1)
        for node in range(basis, end(tree, basis)):
            kind = tree[node]["kind"]
            if kind == TERM:
                total += (node > basis) + _has_input(tree, node)
            elif kind == INPUT:
                total += EXPONENT_COST * abs(tree[node]["value"])
            elif IS_OPERATOR[kind]:
                total += 1.0
        basis = end(tree, basis)
    return total


@kernel
def _has_input(tree: Tree, term: int) -> bool:
    factor = term + 1
    while factor < end(tree, term) and tree[factor]["kind"] != INPUT:
        factor = end(tree, factor)
    return factor < end(tree, term)


@kernel
def depth_at(tree: Tree, node: int) -> int:
    """How many operators enclose the node, itself included."""
    depth = 0
    for k in range(node + 1):
        depth += IS_OPERATOR[tree[k]["kind"]] and end(tree, k) > node
    return depth

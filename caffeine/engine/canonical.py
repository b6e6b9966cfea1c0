"""Rewrites that leave a tree's value alone and its form canonical."""

import math

from caffeine.engine.data import Inputs
from caffeine.engine.interval import enclose
from caffeine.engine.kernel import kernel
from caffeine.engine.measure import best_unit, is_alone
from caffeine.engine.tree import (
    Tree,
    count_children,
    dissolve,
    end,
    hoist,
    is_whole,
    parent_of,
    remove,
    scale_sum,
)
from caffeine.operators import (
    HAS_EXPONENT,
    HAS_VALUE,
    INPUT,
    IS_EXPONENTIAL,
    IS_FACTOR,
    IS_ODD,
    IS_SYMMETRIC,
    LOG,
    POW,
    RATE,
)


@kernel
def canonicalise(tree: Tree, inputs: Inputs) -> bool:
    """Rewrite until no rule applies. False if the tree may be undefined."""
    while enclose(tree, inputs):
        node = end(tree, 0) - 1
        while node >= 0 and not _rewrite(tree, node, inputs):
            node -= 1
        if node < 0:
            return True
    return False


@kernel
def drop_zeros(tree: Tree) -> bool:
    """Remove terms of weight 0 and powers of exponent 0; say whether there were any."""
    before = end(tree, 0)
    for node in range(before - 1, 0, -1):
        if HAS_VALUE[tree[node]["kind"]] and tree[node]["value"] == 0.0:
            remove(tree, node)
    return end(tree, 0) < before


@kernel
def _rewrite(tree: Tree, node: int, inputs: Inputs) -> bool:
    kind = tree[node]["kind"]
    if not IS_FACTOR[kind]:
        return _merge_twins(tree, node)
    if kind == INPUT:
        return False
    if _is_constant(tree, node):
        tree[parent_of(tree, node)]["value"] *= tree[node]["low"]
        remove(tree, node)
        return True
    if kind == POW:
        return _spread_power(tree, node) or _open_brackets(tree, node) or _turn(tree, node, inputs)
    if IS_EXPONENTIAL[kind]:
        return _split_exponential(tree, node)
    return IS_SYMMETRIC[kind] and _turn(tree, node, inputs)


@kernel
def _is_constant(tree: Tree, operator: int) -> bool:
    node = operator + 1
    while node < end(tree, operator) and not IS_FACTOR[tree[node]["kind"]]:
        node += 1
    return node == end(tree, operator)


@kernel
def _same_node(tree: Tree, a: int, b: int) -> bool:
    x, y = tree[a], tree[b]
    return x["kind"] == y["kind"] and x["length"] == y["length"] and x["input"] == y["input"]


@kernel
def _same_children(tree: Tree, a: int, b: int) -> bool:
    k = 1
    while k < tree[a]["length"]:
        if not _same_node(tree, a + k, b + k) or tree[a + k]["value"] != tree[b + k]["value"]:
            return False
        k += 1
    return True


@kernel
def _merge_twins(tree: Tree, parent: int) -> bool:
    """Add the weights of equal terms, or the exponents of equal bases. Sort inputs first."""
    a = parent + 1
    while a < end(tree, parent):
        b = end(tree, a)
        before_input = b < end(tree, parent) and tree[b]["kind"] == INPUT
        if before_input and (tree[a]["kind"] != INPUT or tree[a]["input"] > tree[b]["input"]):
            _swap_with_leaf(tree, a)
            return True
        while b < end(tree, parent) and HAS_VALUE[tree[a]["kind"]]:
            if _same_node(tree, a, b) and _same_children(tree, a, b):
                tree[a]["value"] += tree[b]["value"]
                tree[a]["free"] |= tree[b]["free"]
                remove(tree, b)
                if tree[a]["value"] == 0.0:
                    remove(tree, a)
                return True
            b = end(tree, b)
        a = end(tree, a)
    return False


@kernel
def _swap_with_leaf(tree: Tree, node: int) -> None:
    spare, leaf = len(tree) - 1, end(tree, node)
    tree[spare] = tree[leaf]
    for k in range(leaf, node, -1):
        tree[k] = tree[k - 1]
    tree[node] = tree[spare]


@kernel
def _spread_power(tree: Tree, power: int) -> bool:
    """(w * a**p * exp(b))**q becomes w**q * a**(p*q) * exp(q*b)."""
    term, exponent = power + 2, tree[power]["value"]
    if count_children(tree, power + 1) != 1:
        return False
    if tree[term]["value"] <= 0.0 and not is_whole(exponent):
        return False
    factor = term + 1
    while factor < end(tree, term) and exponent != 1.0:
        kind = tree[factor]["kind"]
        if kind == INPUT:  # An even power hides the sign of an input that reaches 0.
            signed = tree[factor]["low"] <= 0.0 and is_whole(tree[factor]["value"])
        else:
            signed = kind == POW and tree[factor + 1]["low"] < 0.0
        if not (HAS_EXPONENT[kind] or IS_EXPONENTIAL[kind]) or (signed and not is_whole(exponent)):
            return False
        factor = end(tree, factor)
    factor = term + 1
    while factor < end(tree, term):
        if HAS_EXPONENT[tree[factor]["kind"]]:
            tree[factor]["value"] *= exponent
            tree[factor]["free"] |= tree[power]["free"]
        else:
            scale_sum(tree, factor + 1, exponent)
        factor = end(tree, factor)
    tree[parent_of(tree, power)]["value"] *= tree[term]["value"] ** exponent
    for _ in range(3):
        dissolve(tree, power)
    return True


@kernel
def _open_brackets(tree: Tree, power: int) -> bool:
    """w * (a + b) becomes w*a + w*b."""
    if tree[power]["value"] != 1.0 or tree[power]["free"] or not is_alone(tree, power):
        return False
    term = power - 1
    scale_sum(tree, power + 1, tree[term]["value"])
    for _ in range(3):
        dissolve(tree, term)
    return True


@kernel
def _turn(tree: Tree, operator: int, inputs: Inputs) -> bool:
    """An odd or even function of c - x becomes one of x - c, which is shorter."""
    record = tree[operator]
    if record["kind"] == POW and (record["free"] or not is_whole(record["value"])):
        return False
    unit = best_unit(tree, operator, inputs.scale)
    if unit >= 0 and tree[unit]["length"] > 1:
        return False
    scale_sum(tree, operator + 1, -1.0)
    unit = best_unit(tree, operator, inputs.scale)
    if unit < 0 or tree[unit]["length"] == 1:
        scale_sum(tree, operator + 1, -1.0)
        return False
    odd = record["value"] % 2 == 1 if record["kind"] == POW else IS_ODD[record["kind"]]
    tree[parent_of(tree, operator)]["value"] *= -1.0 if odd else 1.0
    return True


@kernel
def _split_exponential(tree: Tree, node: int) -> bool:
    """exp(c + w*log(a) + b) becomes exp(c) * a**w * exp(b)."""
    rate, term = RATE[tree[node]["kind"]], node + 2
    while term < end(tree, node):
        weight = rate * tree[term]["value"]
        if tree[term]["length"] == 1:
            tree[parent_of(tree, node)]["value"] *= math.exp(weight)
            remove(tree, term)
            return True
        if tree[term + 1]["kind"] == LOG and is_alone(tree, term + 1):
            power = tree[hoist(tree, term + 1, node)]
            power["kind"], power["value"], power["free"] = POW, weight, True
            remove(tree, term)
            return True
        term = end(tree, term)
    return False

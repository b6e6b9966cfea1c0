"""Constants in the user's units, as short as accuracy allows.

Values are rounded from the last parameter to the first, and after each the earlier ones move to
make up for it (Babai's nearest plane, on the solver's Cholesky factor).
"""

import math

import numpy as np

from caffeine.engine.canonical import canonicalise, drop_zeros
from caffeine.engine.data import EXACT, Data
from caffeine.engine.kernel import kernel
from caffeine.engine.measure import best_unit, is_homogeneous, printed_sign
from caffeine.engine.solve import Workspace, factorise_tree, fit, project
from caffeine.engine.tree import Tree, add_offset, copy_subtree, end, parent_of, scale_sum
from caffeine.operators import INPUT, IS_LOGARITHM, IS_OPERATOR, POW, RATE, TERM

EXPONENTS, INNER_WEIGHTS, OUTER_WEIGHTS = range(3)
MAX_DIGITS = 14
# The share of the loss that each of the three stages may cost. Near an exact fit the loss is the
# data's own rounding, and clean constants are worth more of it.
ALLOWANCE = 0.006
NEAR_EXACT, NEAR_EXACT_ALLOWANCE = 1e-9, 0.3
ROUNDOFF = 1e-24
# A weight this close to one of few digits differs from it only by the rounding of others.
SNAP = 2e-11


@kernel
def shorten(tree: Tree, spare: Tree, ratios: np.ndarray, data: Data, space: Workspace) -> float:
    """Round every value, and return the loss. The weights end up in the user's units."""
    _round_stage(tree, spare, ratios, data, space, EXPONENTS)
    drop_zeros(tree)
    while True:
        if not canonicalise(tree, data.inputs):
            return math.inf
        _find_ratios(tree, ratios, data)
        _round_stage(tree, spare, ratios, data, space, INNER_WEIGHTS)
        loss = _round_stage(tree, spare, ratios, data, space, OUTER_WEIGHTS)
        if not drop_zeros(tree):
            break
    for node in range(end(tree, 0)):
        if tree[node]["kind"] == TERM:
            weight = tree[node]["value"] * ratios[node]
            tree[node]["value"] = weight * printed_sign(tree, node, data.inputs.scale)
            tree[node]["unit"] = abs(tree[node]["value"] - 1.0) < 1e-14
    return loss


@kernel
def _find_ratios(tree: Tree, ratios: np.ndarray, data: Data) -> None:
    """Set, for each term, its weight in the user's units over its weight here.

    On the way up, `ratios` holds each factor's and each product's value in the user's units over
    its value here. A sum whose scale is redundant takes the scale that makes one weight 1.
    """
    scale = data.inputs.scale
    for node in range(end(tree, 0) - 1, 0, -1):
        record, ratios[node] = tree[node], 1.0
        if record["kind"] == INPUT:
            ratios[node] = abs(scale[record["input"]]) ** record["value"]
        elif record["kind"] == TERM:
            record["free"], factor = True, node + 1
            while factor < end(tree, node):
                ratios[node] *= ratios[factor]
                factor = end(tree, factor)
        elif IS_OPERATOR[record["kind"]]:
            ratios[node] = _operator_ratio(tree, node, ratios, scale)
    _convert_terms(tree, 0, ratios, data.unit)


@kernel
def _operator_ratio(tree: Tree, operator: int, ratios: np.ndarray, scale: np.ndarray) -> float:
    kind, ratio = tree[operator]["kind"], 1.0
    if is_homogeneous(tree, operator) and tree[operator + 1]["length"] > 1:
        unit = max(best_unit(tree, operator, scale), operator + 2)
        tree[unit]["free"] = False
        ratio = ratios[unit] / abs(tree[unit]["value"])
    if IS_LOGARITHM[kind] and ratio != 1.0:
        scale_sum(tree, operator + 1, ratio)
        shift = tree[operator - 1]["value"] * math.log(ratio) / RATE[kind]
        add_offset(tree, parent_of(tree, operator - 1), -shift)
        ratio = 1.0
    argument = operator + 1
    while argument < end(tree, operator):
        _convert_terms(tree, argument, ratios, ratio)
        argument = end(tree, argument)
    return ratio ** tree[operator]["value"] if kind == POW else ratio


@kernel
def _convert_terms(tree: Tree, total: int, ratios: np.ndarray, ratio: float) -> None:
    term = total + 1
    while term < end(tree, total):
        ratios[term] = ratio / ratios[term]
        term = end(tree, term)


@kernel
def _round_stage(
    tree: Tree, spare: Tree, ratios: np.ndarray, data: Data, space: Workspace, stage: int
) -> float:
    """Round and fix one group of values; with more digits, if the loss grew more than foreseen."""
    loss = project(tree, data, space)
    allowance = NEAR_EXACT_ALLOWANCE if loss < NEAR_EXACT else ALLOWANCE
    budget = allowance * max(loss, data.exact if data.exact > EXACT else 0.0) + ROUNDOFF
    copy_subtree(spare, tree, 0)
    for attempt in range(12):
        if loss == math.inf:
            break
        outer, count = factorise_tree(tree, data, space)
        first = outer if stage == INNER_WEIGHTS else 0
        while stage == EXPONENTS and first < count and tree[space.nodes[first]]["kind"] == TERM:
            first += 1
        if first == count:
            break
        slack = math.sqrt(3.0 * budget / (count - first)) * 0.4**attempt if attempt < 11 else 0.0
        _round_from(tree, ratios, space, first, count, slack)
        reached = fit(tree, data, space, 4, 1e-3)
        if reached <= max(loss + 2.0 * budget, 0.1 * data.exact) or slack == 0.0:
            return reached
        copy_subtree(tree, spare, 0)
        project(tree, data, space)
    return loss


@kernel
def _round_from(
    tree: Tree, ratios: np.ndarray, space: Workspace, first: int, count: int, slack: float
) -> None:
    factor, moved = space.factor, space.step
    for i in range(count - 1, -1, -1):
        node, shift = space.nodes[i], 0.0
        record = tree[node]
        for j in range(i + 1, count):
            shift -= factor[i, j] * moved[j]
        value = record["value"] + shift * factor[i, i]
        if i >= first:
            reach = slack * (factor[i, i] if factor[i, i] > 0.0 else 1e3 * abs(value))
            # On a log scale, the linearised loss does not show what a model of 0 would cost.
            may_go = record["kind"] == TERM and (node != 1 or end(tree, 1) < end(tree, 0))
            if may_go and factor[i, i] > 0.0 and abs(value) < 0.3 * reach:
                value = 0.0
            elif record["kind"] == TERM:
                value = _short_weight(value * ratios[node], reach * ratios[node]) / ratios[node]
            else:
                value = _short_exponent(value, reach)
            record["free"] = False
        moved[i] = value - record["value"]
        record["value"] = value


@kernel
def _short_weight(value: float, reach: float) -> float:
    if not 1e-290 < abs(value) < 1e290:
        return value
    for digits in range(MAX_DIGITS):
        place = 10.0 ** (np.floor(math.log10(abs(value))) - digits)
        rounded = np.rint(value / place) * place
        if abs(rounded - value) <= max(reach, SNAP * abs(value) * (digits < 6)):
            break
    return float(rounded)


@kernel
def _short_exponent(value: float, reach: float) -> float:
    """A whole number, a half, or the fewest decimals. A whole one is worth going further for."""
    for digits in range(-1, MAX_DIGITS - 1):
        parts = 2.0 if digits == 0 else 10.0 ** max(digits, 0)
        rounded = np.rint(value * parts) / parts
        if abs(rounded - value) <= reach * (1.5 if digits <= 0 else 1.0):
            break
    return float(rounded)

"""The solver: least squares for the outer weights, Levenberg-Marquardt for the rest.

Both work on the Cholesky factor of the Jacobian's Gram matrix. Parameters are ordered outer
weights, inner weights, exponents, and the residual rides along as one more column.
"""

import math
from typing import NamedTuple

import numpy as np

from caffeine.engine import columns
from caffeine.engine.data import EXACT, Data
from caffeine.engine.evaluate import add_terms, differentiate, evaluate
from caffeine.engine.interval import enclose
from caffeine.engine.kernel import aligned, kernel
from caffeine.engine.loss import LEAST_FREEDOM
from caffeine.engine.measure import is_homogeneous
from caffeine.engine.tree import Tree, copy_subtree, end, new_trees, parent_of
from caffeine.operators import HAS_EXPONENT, INPUT, IS_OPERATOR, TERM

# A column with less than this share of its square outside the earlier ones adds nothing.
DEPENDENT = 1e-11
MAX_EXPONENT = 6.0
# A solution is refined if it leaves under this share of the loss; tuning stops at ALL_DIGITS.
REFINED_BELOW, ALL_DIGITS = 1e-10, 1e-8 * EXACT
# Damping starts at FIRST_DAMPING. A good step eases it; a bad one stiffens it, to STIFF at least.
FIRST_DAMPING, EASING, STIFFENING, STIFF, ATTEMPTS = 1e-4, 0.1, 12.0, 1e-3, 5
# Work, in columns computed: of a solution besides its nodes; and dot products for one column.
SOLVE_WORK, DOTS_A_COLUMN = 4, 12


class Workspace(NamedTuple):
    """One thread's scratch memory. After `linearise` it describes that tree."""

    values: np.ndarray  # (nodes, rows)
    slopes: np.ndarray  # (nodes, rows), times the rows' weights
    jacobian: np.ndarray  # (parameters + 1, rows), likewise
    residual: np.ndarray  # (rows,), likewise
    leverage: np.ndarray  # (rows,)
    gram: np.ndarray  # (parameters + 1, parameters + 1), lower triangle
    outer_gram: np.ndarray  # The same for the outer weights alone.
    factor: np.ndarray  # A Cholesky factor, with the diagonal inverted; 0 there if dependent.
    step: np.ndarray  # (parameters,)
    nodes: np.ndarray  # (parameters,) the node that holds each
    trial: Tree
    work: np.ndarray  # (1,) nodes evaluated so far: a clock that repeats exactly


def new_workspace(capacity: int, rows: int) -> Workspace:
    """For trees of up to `capacity` nodes, on `rows` padded rows."""
    width = capacity + 8
    return Workspace(
        values=aligned(capacity, rows),
        slopes=aligned(capacity, rows),
        jacobian=aligned(width, rows),
        residual=aligned(rows),
        leverage=aligned(rows),
        gram=aligned(width, width),
        outer_gram=aligned(width, width),
        factor=aligned(width, width),
        step=aligned(width),
        nodes=np.zeros(width, np.int64),
        trial=new_trees(capacity),
        work=np.zeros(1, np.int64),
    )


@kernel
def project(tree: Tree, data: Data, space: Workspace) -> float:
    """Evaluate the tree and solve its outer weights. The loss; infinite if the tree may be."""
    if not enclose(tree, data.inputs):
        return math.inf
    evaluate(tree, 0, data.inputs, space.values)
    return solve_outer(tree, data, space)


@kernel
def solve_outer(tree: Tree, data: Data, space: Workspace) -> float:
    """Least squares for the outer weights, given the terms' columns in `space.values`."""
    space.work[0] += end(tree, 0) + SOLVE_WORK
    count = _list_outer(tree, space.nodes)
    for k in range(count):
        columns.multiply(space.jacobian[k], 1.0, data.weights, space.values[space.nodes[k]])
        tree[space.nodes[k]]["value"] = 0.0
    # The second pass refines a near-exact fit, where the Gram matrix's rounding shows.
    loss = before = _measure(tree, data, space)
    for _ in range(2):
        _multiply_out(space.outer_gram, space, count)
        _factorise(space.outer_gram, space.factor, count, count, 0.0)
        _take_step(tree, space, count)
        loss = _measure(tree, data, space)
        if loss > REFINED_BELOW * before:
            break
    return loss if loss < math.inf else math.inf


@kernel
def _measure(tree: Tree, data: Data, space: Workspace) -> float:
    add_terms(tree, 0, space.values)
    predicted, residual = space.values[0], space.residual
    for r in range(len(residual)):
        residual[r] = data.weights[r] * (data.target[r] - predicted[r])
    return columns.dot(residual, residual)


@kernel
def _list_outer(tree: Tree, nodes: np.ndarray) -> int:
    count, term = 0, 1
    while term < end(tree, 0):
        if tree[term]["free"]:
            nodes[count] = term
            count += 1
        term = end(tree, term)
    return count


@kernel
def _list_parameters(tree: Tree, nodes: np.ndarray) -> tuple[int, int]:
    """Fill `nodes`; return how many are outer weights, and how many there are in all."""
    count = outer = _list_outer(tree, nodes)
    for node in range(end(tree, 0)):
        if IS_OPERATOR[tree[node]["kind"]]:
            count = _list_inner(tree, node, nodes, count)
    for node in range(end(tree, 0)):
        if tree[node]["free"] and HAS_EXPONENT[tree[node]["kind"]]:
            nodes[count] = node
            count += 1
    return outer, count


@kernel
def _list_inner(tree: Tree, operator: int, nodes: np.ndarray, count: int) -> int:
    """Add an operator's weights. Where their scale could move outside it, hold the largest."""
    redundant, first, largest = is_homogeneous(tree, operator), count, count
    argument = operator + 1
    while argument < end(tree, operator):
        term = argument + 1
        while term < end(tree, argument):
            if tree[term]["free"]:
                nodes[count] = term
                if abs(tree[term]["value"]) > abs(tree[nodes[largest]]["value"]):
                    largest = count
                count += 1
            else:
                redundant = False
            term = end(tree, term)
        argument = end(tree, argument)
    if redundant and count > first:
        count -= 1
        nodes[largest] = nodes[count]
    return count


@kernel
def _multiply_out(gram: np.ndarray, space: Workspace, count: int) -> None:
    columns.scale(space.jacobian[count], 1.0, space.residual)
    for i in range(0, count + 1, 4):
        for j in range(0, i + 1, 4):
            columns.dot_block(gram, space.jacobian, i, space.jacobian, j)


@kernel
def _factorise(
    gram: np.ndarray, factor: np.ndarray, outer: int, count: int, damping: float
) -> float:
    """Factorise, and return the drop in loss that a step promises.

    Damping is relative to what the outer columns leave of each other one: variable projection.
    The factor is kept transposed, so that the inner loop runs along memory.
    """
    for i in range(count + 1):
        for j in range(i, count + 1):
            factor[i, j] = gram[j, i]
    promised = 0.0
    for i in range(count):
        if i == outer:
            for j in range(outer, count):
                if factor[j, j] > DEPENDENT * gram[j, j]:
                    factor[j, j] *= 1.0 + damping
        row = factor[i]
        inverse = 1.0 / math.sqrt(row[i]) if row[i] > DEPENDENT * gram[i, i] else 0.0
        row[i] = inverse
        for j in range(np.uint64(i + 1), np.uint64(count + 1)):
            row[j] *= inverse
        for k in range(i + 1, count):
            later, share = factor[k], row[k]
            for j in range(np.uint64(k), np.uint64(count + 1)):
                later[j] -= share * row[j]
        promised += row[count] * row[count]
    return promised


@kernel
def _take_step(tree: Tree, space: Workspace, count: int) -> None:
    factor, step = space.factor, space.step
    for i in range(count - 1, -1, -1):
        rest = factor[i, count]
        for j in range(np.uint64(i + 1), np.uint64(count)):
            rest -= factor[i, j] * step[j]
        step[i] = rest * factor[i, i]
        record = tree[space.nodes[i]]
        record["value"] += step[i]
        if record["kind"] != TERM:
            record["value"] = min(max(record["value"], -MAX_EXPONENT), MAX_EXPONENT)


@kernel
def _fill_jacobian(tree: Tree, data: Data, space: Workspace) -> tuple[int, int]:
    values, slopes = space.values, space.slopes
    outer, count = _list_parameters(tree, space.nodes)
    space.work[0] += count + count * count // DOTS_A_COLUMN
    columns.scale(slopes[0], 1.0, data.weights)
    differentiate(tree, data.inputs, values, slopes)
    for k in range(count):
        node, column = space.nodes[k], space.jacobian[k]
        if tree[node]["kind"] == TERM:
            columns.multiply(column, 1.0, slopes[parent_of(tree, node)], values[node])
        elif tree[node]["kind"] == INPUT:
            term = parent_of(tree, node)
            columns.multiply(column, 1.0, slopes[term], values[term])
            columns.multiply_by(column, data.inputs.logs[tree[node]["input"]])
        else:
            columns.logarithm(column, values[node + 1])
            columns.multiply_by(column, values[node])
            columns.multiply_by(column, slopes[node])
    _multiply_out(space.gram, space, count)
    return outer, count


@kernel
def fit(tree: Tree, data: Data, space: Workspace, steps: int, tolerance: float) -> float:
    """Tune all free values, until a step gains less than `tolerance` of the loss. The loss."""
    loss, damping = project(tree, data, space), FIRST_DAMPING
    if loss == math.inf:
        return loss
    for _ in range(steps):
        outer, count = _fill_jacobian(tree, data, space)
        if outer == count or loss < ALL_DIGITS:
            break
        before = loss
        loss, damping = _descend(tree, data, space, outer, count, loss, damping, tolerance)
        if loss > (1.0 - tolerance) * before:
            break
    return loss


@kernel
def _descend(
    tree: Tree,
    data: Data,
    space: Workspace,
    outer: int,
    count: int,
    loss: float,
    damping: float,
    tolerance: float,
) -> tuple[float, float]:
    """One step, damped until it helps. Returns the loss and the damping for the next."""
    for attempt in range(ATTEMPTS):
        if _factorise(space.gram, space.factor, outer, count, damping) < tolerance * loss:
            if attempt == 0:
                return loss, damping
            break
        copy_subtree(space.trial, tree, 0)
        _take_step(space.trial, space, count)
        reached = project(space.trial, data, space)
        if reached < loss:
            copy_subtree(tree, space.trial, 0)
            return reached, damping * EASING
        damping = max(damping * STIFFENING, STIFF)
    return project(tree, data, space), damping


@kernel
def factorise_tree(tree: Tree, data: Data, space: Workspace) -> tuple[int, int]:
    """After a fit, fill `space.factor`. Returns the counts of outer and of all parameters."""
    outer, count = _fill_jacobian(tree, data, space)
    _factorise(space.gram, space.factor, count, count, 0.0)
    return outer, count


@kernel
def linearise(tree: Tree, data: Data, space: Workspace) -> int:
    """After a fit, make `space.jacobian` an orthonormal basis of what tuning can reach.

    Returns the number of parameters. The next column is the residual outside that basis.
    """
    _, count = factorise_tree(tree, data, space)
    space.work[0] += 2 * count * count // DOTS_A_COLUMN
    basis, factor, leverage = space.jacobian, space.factor, space.leverage
    columns.fill(leverage, 0.0)
    for i in range(count + 1):
        column = basis[i]
        for j in range(0, i - 3, 4):
            a, b, c, d = factor[j, i], factor[j + 1, i], factor[j + 2, i], factor[j + 3, i]
            for r in range(len(column)):
                column[r] -= (
                    a * basis[j, r]
                    + b * basis[j + 1, r]
                    + c * basis[j + 2, r]
                    + d * basis[j + 3, r]
                )
        for j in range(i - i % 4, i):
            columns.add_scaled(column, -factor[j, i], basis[j])
        if i < count:
            inverse = factor[i, i]
            for r in range(len(column)):
                column[r] *= inverse
                leverage[r] += column[r] * column[r]
    return count


@kernel
def press(residual: np.ndarray, leverage: np.ndarray) -> float:
    """The loss if each row were left out of the fit that predicts it, to first order."""
    total = 0.0
    for r in range(len(residual)):
        total += (residual[r] / max(1.0 - leverage[r], LEAST_FREEDOM)) ** 2
    return total

"""An individual's linear weights and its loss: squared error, or the share outside the tube."""

import math
from typing import NamedTuple

import numpy as np

from caffeine.engine import columns
from caffeine.engine.data import EXACT, Data
from caffeine.engine.kernel import aligned, kernel
from caffeine.engine.limits import Limits
from caffeine.engine.solve import Workspace, new_workspace, solve_outer
from caffeine.engine.tree import Tree, new_trees, set_node
from caffeine.operators import TERM
from caffeine.papers.bases import Traits
from caffeine.papers.genes import count_bases

# The most fits, each on the rows nearest to the last, that the tube loss spends on an individual.
ROBUST_STEPS = 5

SCORE = np.dtype(
    [("loss", float), ("complexity", float), ("size", np.int64), ("weakest", np.int64)]
)


class Fitter(NamedTuple):
    """Fits a sum of given columns, as the terms of `flat`, with the engine's solver."""

    data: Data  # Its weights are scratch, for the robust fit.
    weights: np.ndarray  # The rows' own.
    space: Workspace
    flat: Tree
    misses: np.ndarray  # (rows,)


class Criterion(NamedTuple):
    linear_weights: bool
    radius: float  # The tube's, normalised; 0 for squared error.
    keep: float  # The least share of the rows that a robust fit uses.


def new_fitter(data: Data, capacity: int) -> Fitter:
    rows = len(data.target)
    weights, misses = aligned(2, rows)
    weights[:] = data.weights
    space, flat = new_workspace(capacity, rows), new_trees(capacity)
    return Fitter(data._replace(weights=weights), data.weights, space, flat, misses)


@kernel
def add_column(flat: Tree, values: np.ndarray, column: np.ndarray) -> None:
    term = flat[0]["length"]
    flat[0]["length"] += 1
    set_node(flat, term, TERM, 0.0, True)
    columns.scale(values[term], 1.0, column)


@kernel
def assess(
    individuals: np.ndarray,
    scores: np.ndarray,
    traits: Traits,
    limits: Limits,
    fitter: Fitter,
    criterion: Criterion,
) -> None:
    """Score each individual. `fitter` is left with the last one's weights and misses."""
    flat, values = fitter.flat, fitter.space.values
    for k in range(len(individuals)):
        slots, score = individuals[k, : count_bases(individuals[k])], scores[k]
        size, terms, complexity = 2, 0, 0.0
        for slot in slots:
            size, terms = size + traits.size[slot], terms + traits.terms[slot]
            complexity += traits.complexity[slot]
        score["loss"], score["complexity"] = math.inf, math.inf
        score["size"], score["weakest"] = size, 0
        if size > limits.size or terms > limits.terms:
            continue
        flat[0]["length"] = 1
        add_column(flat, values, traits.columns[0])
        for slot in slots:
            add_column(flat, values, traits.columns[slot])
        if not criterion.linear_weights:
            flat[1]["free"] = flat[2]["free"] = False
            flat[2]["value"] = 1.0 / fitter.data.unit
        loss = _fit(fitter, criterion)
        if loss < math.inf:
            score["loss"], score["complexity"] = max(loss, EXACT), complexity
            score["weakest"] = _weakest(flat, slots, traits.spread)


@kernel
def _weakest(flat: Tree, slots: np.ndarray, spread: np.ndarray) -> int:
    weakest, least = 0, math.inf
    for position in range(len(slots)):
        effect = abs(flat[2 + position]["value"]) * spread[slots[position]]
        if effect < least:
            weakest, least = position, effect
    return weakest


@kernel
def _fit(fitter: Fitter, criterion: Criterion) -> float:
    """Under the tube loss, least trimmed squares: refit on the nearest rows until they settle."""
    data, weights, misses = fitter.data, fitter.weights, fitter.misses
    predicted = fitter.space.values[0]
    columns.scale(data.weights, 1.0, weights)
    for _ in range(ROBUST_STEPS):
        loss = solve_outer(fitter.flat, data, fitter.space)
        if criterion.radius == 0.0 or loss == math.inf:
            return loss
        for r in range(len(misses)):
            misses[r] = abs(data.target[r] - predicted[r])
        if not criterion.linear_weights:
            break
        cutoff, changed = reach(misses, weights, criterion.radius, criterion.keep), 0
        for r in range(len(misses)):
            weight = weights[r] if misses[r] <= cutoff else 0.0
            changed += weight != data.weights[r]
            data.weights[r] = weight
        if changed == 0:
            break
    return _tube_loss(misses, weights, criterion.radius)


@kernel
def share_inside(misses: np.ndarray, weights: np.ndarray, radius: float) -> float:
    share = 0.0
    for r in range(len(misses)):
        share += weights[r] * weights[r] * (misses[r] <= radius)
    return share


@kernel
def reach(misses: np.ndarray, weights: np.ndarray, radius: float, keep: float) -> float:
    """About the least distance, of `radius` or more, that holds the share `keep` of the rows."""
    low = high = radius
    while share_inside(misses, weights, high) < keep and high < 1e300:
        low, high = high, 16.0 * high
    for _ in range(6 if high > low else 0):
        middle = math.sqrt(low) * math.sqrt(high)
        if share_inside(misses, weights, middle) < keep:
            low = middle
        else:
            high = middle
    return high


@kernel
def _tube_loss(misses: np.ndarray, weights: np.ndarray, radius: float) -> float:
    """One less equation (2)'s count as a share. Nearness, worth a sliver of a row, breaks ties."""
    outside = nearness = 0.0
    for r in range(len(misses)):
        outside += weights[r] * weights[r] * (misses[r] > radius)
        nearness += weights[r] * weights[r] * min(misses[r] / radius, 1.0) ** 2
    return outside + 1e-6 * nearness

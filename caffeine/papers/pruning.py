"""The end of a run: forward regression on PRESS, and the way into the engine's archive."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from caffeine.engine.archive import Archive, new_archive, offer
from caffeine.engine.canonical import canonicalise, drop_zeros
from caffeine.engine.data import EXACT, Data, Inputs
from caffeine.engine.kernel import kernel
from caffeine.engine.limits import Limits, is_allowed
from caffeine.engine.measure import size_of
from caffeine.engine.solve import linearise, press, project, solve_outer
from caffeine.engine.tree import Tree, constant_tree, end, new_trees, remove, scale_sum
from caffeine.operators import ABS, MAX, MIN, POW
from caffeine.papers.fitness import Fitter, add_column, new_fitter


def join_terms(terms: Sequence[Tree], spare: int = 0) -> Tree:
    """The sum of these terms, with room for `spare` more nodes."""
    length = 1 + sum(map(len, terms))
    tree, at = new_trees(length + spare), 1
    tree["length"][0] = length
    for term in terms:
        tree[at : at + len(term)] = term
        at += len(term)
    return tree


def term_nodes(tree: Tree) -> Iterator[slice]:
    lengths, node = tree["length"], 1
    while node < lengths[0]:
        yield slice(node, node + lengths[node])
        node += int(lengths[node])


def harvest(models: Sequence[Tree], data: Data, limits: Limits, prune: bool) -> Archive:
    """Archive each model: if it is pruned, then every step of its forward regression."""
    capacity = 2 * max(map(len, models), default=0) + 8
    archive, fitter = new_archive(limits.size, capacity), new_fitter(data, capacity)
    for model in _canonical_forms(models, data.inputs, limits, prune):
        terms, columns = _split(model, data, fitter)
        for chosen in forward_regression(columns, fitter) if prune else [range(len(terms))]:
            tree = join_terms([terms[k] for k in chosen])
            loss = project(tree, data, fitter.space)
            offer(archive, tree, size_of(tree, data.inputs.scale), max(loss, EXACT))
    return archive


def _canonical_forms(
    models: Sequence[Tree], inputs: Inputs, limits: Limits, prune: bool
) -> Iterator[Tree]:
    """Each model, and its twin without idle operators, which is usually the shorter."""
    for model in models:
        drop_zeros(model)
        if canonicalise(model, inputs):
            twin = model.copy()
            lawful = prune and _drop_idle(twin) and canonicalise(twin, inputs)
            yield from (twin, model) if lawful and is_allowed(twin, limits) else (model,)


@kernel
def _drop_idle(tree: Tree) -> bool:
    """Make plain brackets of each abs, max and min that goes one way over the whole box."""
    found = False
    for node in range(end(tree, 0) - 1, 0, -1):
        kind, first = tree[node]["kind"], node + 1
        if kind == ABS and tree[first]["low"] * tree[first]["high"] > 0.0:
            scale_sum(tree, first, math.copysign(1.0, tree[first]["low"]))
        elif kind in (MAX, MIN):
            second = end(tree, first)
            rising = tree[first]["high"] <= tree[second]["low"]
            if not rising and tree[second]["high"] > tree[first]["low"]:
                continue
            remove(tree, first if rising == (kind == MAX) else second)
        else:
            continue
        tree[node]["kind"], tree[node]["value"], found = POW, 1.0, True
    return found


def _split(model: Tree, data: Data, fitter: Fitter) -> tuple[list[Tree], np.ndarray]:
    """An offset and the other terms, with only their outer weights free, and their columns."""
    spans = [span for span in term_nodes(model) if span.stop - span.start > 1]
    starts = [span.start for span in spans]
    model["free"] = False
    model["free"][starts] = True
    project(model, data, fitter.space)
    columns = np.vstack([np.ones(len(data.target)), fitter.space.values[starts]])
    return [constant_tree()[1:], *(model[span] for span in spans)], columns


def forward_regression(columns: np.ndarray, fitter: Fitter) -> list[list[int]]:
    """From column 0, add the column that gives the least PRESS. The steps up to the best one.

    A column that later ones made idle, the first included, is then dropped in a further step.
    """
    path, scores = [[0]], [_least_press([[0]], columns, fitter)[1]]
    while len(path) < len(columns) and scores[-1] > EXACT:
        wider = [[*path[-1], k] for k in range(len(columns)) if k not in path[-1]]
        chosen, score = _least_press(wider, columns, fitter)
        path.append(chosen)
        scores.append(score)
    path, best = path[: int(np.argmin(scores)) + 1], min(scores)
    while len(path[-1]) > 1:
        narrower = [[k for k in path[-1] if k != idle] for idle in path[-1]]
        chosen, score = _least_press(narrower, columns, fitter)
        if score > best:
            break
        path, best = [*path, chosen], score
    return path


def _least_press(
    subsets: list[list[int]], columns: np.ndarray, fitter: Fitter
) -> tuple[list[int], float]:
    scores = np.zeros(len(subsets))
    _press_of_each(np.array(subsets), columns, fitter, scores)
    return subsets[int(scores.argmin())], float(scores.min())


@kernel
def _press_of_each(
    subsets: np.ndarray, columns: np.ndarray, fitter: Fitter, scores: np.ndarray
) -> None:
    flat, space = fitter.flat, fitter.space
    for k in range(len(subsets)):
        flat[0]["length"] = 1
        for index in subsets[k]:
            add_column(flat, space.values, columns[index])
        solve_outer(flat, fitter.data, space)
        linearise(flat, fitter.data, space)
        score = press(space.residual, space.leverage)
        scores[k] = max(score, EXACT) if score < math.inf else math.inf

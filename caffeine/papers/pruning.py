"""The end of a run: forward regression on PRESS, and the way into the engine's archive."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from caffeine.engine.archive import Archive, new_archive, offer
from caffeine.engine.canonical import canonicalise, drop_zeros
from caffeine.engine.data import Data
from caffeine.engine.kernel import kernel
from caffeine.engine.measure import size_of
from caffeine.engine.solve import EXACT, linearise, press, project, solve_outer
from caffeine.engine.tree import Tree, new_trees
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


def harvest(models: Sequence[Tree], data: Data, max_size: int, prune: bool) -> Archive:
    """Archive each model: if it is pruned, then every step of its forward regression."""
    capacity = 2 * max(map(len, models), default=0) + 8
    archive, fitter = new_archive(max_size, capacity), new_fitter(data, capacity)
    for model in models:
        drop_zeros(model)
        if not canonicalise(model, data.inputs):
            continue
        spans = list(term_nodes(model))
        model["free"] = False
        if project(model, data, fitter.space) == math.inf:
            continue
        model["free"][[span.start for span in spans]] = True
        offset = new_trees(1)
        offset["kind"], offset["free"] = model["kind"][1], True
        spans = [span for span in spans if span.stop - span.start > 1]
        terms = [offset, *(model[span] for span in spans)]
        ones = np.ones(len(data.target))
        columns = np.array([ones, *(fitter.space.values[span.start] for span in spans)])
        for chosen in forward_regression(columns, fitter) if prune else [range(len(terms))]:
            tree = join_terms([terms[k] for k in chosen])
            loss = project(tree, data, fitter.space)
            offer(archive, tree, size_of(tree, data.inputs.scale), max(loss, EXACT))
    return archive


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

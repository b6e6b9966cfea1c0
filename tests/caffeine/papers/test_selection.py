"""Scores, NSGA-II's order and PRESS pruning, against plain versions."""

from itertools import pairwise

import numpy as np
import pytest

from caffeine.engine.data import Problem
from caffeine.engine.limits import Limits
from caffeine.engine.packing import pack, unpack
from caffeine.expression import Call, evaluate, factors_in
from caffeine.papers.fitness import new_fitter
from caffeine.papers.nsga import fittest_first
from caffeine.papers.pruning import forward_regression, harvest, join_terms, term_nodes
from caffeine.parsing import parse


def reference_ranks(points):
    """(front, minus the crowding distance) for each point, as Deb defines them."""
    left, ranks = set(range(len(points))), {}
    while left:
        front = [i for i in left if not any((points[j] < points[i]).all() for j in left)]
        front.sort(key=lambda i: points[i, 0])
        number, extent = len(ranks), np.ptp(points[front], axis=0)
        for k, i in enumerate(front):
            inner = 0 < k < len(front) - 1
            gap = abs(points[front[k + 1]] - points[front[k - 1]]) / extent if inner else np.inf
            ranks[i] = number, -np.round(np.sum(gap), 12)
        left -= set(front)
    return ranks


@pytest.mark.parametrize("seed", range(5))
def test_the_order_is_by_front_and_then_by_crowding(seed):
    points = np.random.default_rng(seed).random((80, 2))
    ranks = reference_ranks(points)
    assert [ranks[i] for i in fittest_first(*points.T)] == sorted(ranks.values())


def test_copies_and_failures_come_last():
    errors, complexities = np.array([[np.inf, 1, 1, 2, np.inf], [np.inf, 5, 5, 3, np.inf]])
    assert fittest_first(errors, complexities).tolist() == [1, 3, 2, 0, 4]


@pytest.mark.parametrize("search", ["whigham", "ge", "sux"])
def test_a_score_is_the_least_squares_error_of_the_individuals_equation(found, search):
    population = found(search)
    for _ in range(10):
        population.advance()
    data = population.plan.data
    inputs, target = data.inputs.values[:, :60], data.target[:60]
    for index, (slots, loss) in enumerate(
        zip(population.members, population.scores["loss"], strict=True)
    ):
        predicted = evaluate(unpack(population.model(index), np.ones(5)), inputs)
        assert np.mean((predicted - target) ** 2) == pytest.approx(loss, rel=1e-4)
        columns = population.traits.columns[[0, *slots], :60].T
        columns = columns / np.maximum(np.abs(columns).max(axis=0), 1e-300)
        best = columns @ np.linalg.lstsq(columns, target, rcond=1e-5)[0]
        assert loss <= np.mean((best - target) ** 2) * (1 + 1e-4)


def left_out_error(X, y):
    fits = (np.linalg.lstsq(np.delete(X, r, 0), np.delete(y, r))[0] for r in range(len(y)))
    return np.mean([(X[r] @ weights - y[r]) ** 2 for r, weights in enumerate(fits)])


def regress(X, y):
    names = tuple(f"x{k}" for k in range(X.shape[1]))
    data = Problem.of_rows(X, y, np.ones(len(y)), names, {}).normalised()
    columns = np.array([np.ones(len(data.target)), *data.inputs.values])
    return forward_regression(columns, new_fitter(data, 20))


@pytest.mark.parametrize("seed", range(4))
def test_forward_regression_takes_the_column_that_predicts_left_out_rows_best(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 7))
    y = 5 + X[:, :3] @ [1, 3, 2] + rng.normal(size=30)
    path, design = regress(X, y), np.column_stack([np.ones(30), X])
    for before, after in pairwise(path[:4]):
        others = [[*before, k] for k in range(8) if k not in before]
        assert after == min(others, key=lambda chosen: left_out_error(design[:, chosen], y))
    assert len(path[-1]) < 8


def test_pruning_drops_a_column_that_later_ones_make_idle():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 40))
    path = regress(np.column_stack([a, b, a + b + 0.1 * noise]), a + b)
    assert path[1] == [0, 3] and sorted(path[-1]) == [1, 2]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("x * abs(-1 / y)", []),
        ("max(x, -1) * min(y, 5) + min(-x, y) + max(-x, y * y)", []),
        ("abs(x - y) + max(x, y) * abs(x)", ["abs", "max"]),
    ],
)
def test_operators_that_go_one_way_over_the_box_are_dropped(text, left):
    X = np.random.default_rng(0).uniform(1, 2, (40, 2))
    expression = parse(text, "xy")
    data = Problem.of_rows(X, evaluate(expression, X.T), np.ones(40), ("x", "y"), {}).normalised()
    tree = pack(expression, data)
    model = join_terms([tree[span] for span in term_nodes(tree)], spare=1)
    archive = harvest([model], data, Limits(60, 9, 9, np.zeros(0), np.zeros(0)), True)
    assert archive.losses.min() < 1e-18
    best = unpack(archive.trees[archive.losses.argmin()], np.ones(2))
    assert sorted(f.operator for f in factors_in(best) if isinstance(f, Call)) == left

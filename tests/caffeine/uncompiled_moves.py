"""The guided moves, one at a time. test_uncompiled.py runs these with the compiler off."""

import numpy as np
import pytest
from scipy import stats

from caffeine import CaffeineRegressor
from caffeine.engine.canonical import canonicalise
from caffeine.engine.data import Problem
from caffeine.engine.loss import loss_of, reweigh, weigh_misses
from caffeine.engine.objective import IDENTITY, LOGARITHM, Objective
from caffeine.engine.packing import pack
from caffeine.engine.solve import fit, linearise, new_workspace, project
from caffeine.engine.tree import copy_subtree
from caffeine.guided.grow import grow
from caffeine.guided.reshape import alter, bend, drop, prune
from caffeine.guided.rules import rules_of
from caffeine.guided.scratch import new_scratch
from caffeine.guided.screen import measure_gains
from caffeine.operators import INPUT, IS_OPERATOR, POW
from caffeine.parsing import parse
from caffeine.scale import Scale

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
NAMES = ("a", "b", "c")
X = np.random.default_rng(0).uniform(1, 3, (16, 3))
a, b, c = X.T


def children(move, parent, y, count):
    """The parent's loss, and each child with its loss before its inner values are tuned."""
    problem, rng = Problem.of_rows(X, y, np.ones(16), NAMES, {}), np.random.default_rng(0)
    data, rules = problem.normalised(), rules_of(CaffeineRegressor()._settings(problem))
    space, scratch = new_workspace(80, 16), new_scratch(80, 16, 16)
    copy_subtree(scratch.parent, pack(parse(parent, NAMES), data), 0)
    assert canonicalise(scratch.parent, data.inputs)
    before, found = fit(scratch.parent, data, space, 8, 1e-6), []
    for _ in range(count):
        project(scratch.parent, data, space)
        parameters = linearise(scratch.parent, data, space)
        copy_subtree(scratch.child, scratch.parent, 0)
        arguments = {
            grow: (scratch.parent, data.inputs, rules, space, parameters),
            prune: (space, parameters),
            drop: (data.inputs, space),
        }.get(move, (data.inputs, rules, space))
        if move(scratch, *arguments, rng) and canonicalise(scratch.child, data.inputs):
            child = scratch.child[: scratch.child["length"][0]].copy()
            found.append((child, project(scratch.child, data, space)))
    assert len(found) > count / 3
    return before, found


def inputs(tree):
    return set(tree["input"][tree["kind"] == INPUT])


def test_screening_foresees_the_fall_in_loss():
    y = a + b * c
    data = Problem.of_rows(X, y, np.ones(16), NAMES, {}).normalised()
    space, scratch = new_workspace(40, 16), new_scratch(40, 16, 16)
    tree, wider = (pack(parse(text, NAMES), data) for text in ("1 + a", "1 + a + b"))
    after, before = project(wider, data, space), project(tree, data, space)
    scratch.candidates[0] = data.weights * data.inputs.values[1]
    measure_gains(1, space, linearise(tree, data, space), scratch)
    assert np.isclose(scratch.gains[0], before - after)


def test_growing_never_hurts_and_finds_the_missing_term():
    before, found = children(grow, "1 + a", a + 2 * c, 12)
    assert all(loss <= before * (1 + 1e-6) for _, loss in found)
    assert min(loss for _, loss in found) < 1e-20


def test_pruning_takes_the_idle_term():
    _, found = children(prune, "a + b + c", a + 2 * c + 1e-4 * np.sin(9 * b), 10)
    assert all(inputs(child) == {0, 2} for child, _ in found)


def test_dropping_shortens_and_reaches_every_part():
    _, found = children(drop, "a*b + c", a * b + c, 30)
    assert {frozenset(inputs(child)) for child, _ in found} >= {
        frozenset(pair) for pair in ((0, 1), (0, 2), (1, 2))
    }
    assert all(len(child) < 6 for child, _ in found)


def test_altering_finds_the_right_input():
    before, found = children(alter, "a*b", a * c, 120)
    assert before > 0.1 and min(loss for _, loss in found) < 1e-20


def test_bending_adds_an_operator_that_helps():
    before, found = children(bend, "1 + a", np.maximum(a, 2), 30)
    bent = [loss for child, loss in found if IS_OPERATOR[child["kind"]].any()]
    assert len(bent) > len(found) / 2 and min(bent) < before / 2


def test_the_loss_is_the_likelihood_of_the_likeliest_t():
    samples = [np.random.default_rng(seed).standard_t(df, 64) for seed, df in enumerate((1, 3, 50))]
    ours = [weigh_misses(each, np.full(64, 1 / 64), 4.0, 0.0, np.empty(64)) for each in samples]
    fits = [stats.t(*stats.t.fit(each, fdf=4, floc=0)) for each in samples]
    theirs = [-2 * t.logpdf(each).mean() for t, each in zip(fits, samples, strict=True)]
    assert np.ptp(np.log(ours) - theirs) < 1e-3


@pytest.mark.parametrize("scale", [Scale(), Scale("log"), Scale("asinh", 2.0)])
@pytest.mark.parametrize("form", [IDENTITY, LOGARITHM, (POW, -0.5)])
def test_weighted_squares_have_the_gradient_of_the_loss(scale, form):
    objective = Objective(Problem.of_rows(X, a * b + c, np.ones(16), NAMES, {}), scale, 4.0, 0.3)
    data, loss = objective.through(objective.problem.normalised(), form)
    values = data.target * (1 + 0.03 * np.random.default_rng(0).standard_t(2, 16))
    gradient = np.array(
        [loss_of(values + step, loss) - loss_of(values - step, loss) for step in 1e-6 * np.eye(16)]
    )
    reweigh(values, data, loss)
    ours = data.weights**2 * (values - data.target)
    np.testing.assert_allclose(
        ours / np.linalg.norm(ours), gradient / np.linalg.norm(gradient), atol=0.01
    )

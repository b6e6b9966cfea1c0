"""Each kernel against a plain NumPy or SymPy reference, on random trees."""

import itertools

import numpy as np
import pytest
import sympy

from caffeine.engine import columns
from caffeine.engine.archive import new_archive, offer, undominated
from caffeine.engine.canonical import canonicalise
from caffeine.engine.evaluate import evaluate as evaluate_tree
from caffeine.engine.interval import enclose
from caffeine.engine.measure import complexity_of, count_nodes, size_of
from caffeine.engine.packing import pack, unpack
from caffeine.engine.rounding import shorten
from caffeine.engine.solve import factorise_tree, fit, linearise, new_workspace, press, project
from caffeine.engine.tree import new_trees
from caffeine.expression import evaluate
from caffeine.parsing import parse
from caffeine.printing import to_sympy

CAPACITY = 400


@pytest.fixture(scope="module")
def data(mixed_problem):
    return mixed_problem.normalised()


@pytest.fixture(scope="module")
def space(data):
    return new_workspace(CAPACITY, len(data.target))


def roomy(expression, data):
    tree, packed = new_trees(CAPACITY), pack(expression, data)
    tree[: len(packed)] = packed
    return tree


@pytest.fixture
def defined(random_expression, data):
    pairs = [(e, roomy(e, data)) for e in map(random_expression, range(1500))]
    pairs = [(e, tree) for e, tree in pairs if enclose(tree, data.inputs)]
    pairs = [(e, tree) for e, tree in pairs if np.abs(tree["high"]).max() < 1e4]
    assert len(pairs) > 300
    return pairs


def column(tree, data, space):
    evaluate_tree(tree, 0, data.inputs, space.values)
    return space.values[0] * data.unit


def test_exp_and_log_are_as_accurate_as_numpys():
    x = np.random.default_rng(0).uniform(-600, 600, 1000)
    raised, logs = x.copy(), np.empty(1000)
    columns.exponentiate(raised)
    columns.logarithm(logs, np.exp(x))
    np.testing.assert_allclose(raised, np.exp(x), rtol=2e-13)
    np.testing.assert_allclose(logs, x, rtol=1e-14, atol=1e-15)


def test_packed_trees_evaluate_like_their_expressions(defined, mixed_problem, data, space):
    for expression, tree in defined:
        expected = evaluate(expression, mixed_problem.X.T)
        np.testing.assert_allclose(column(tree, data, space), expected, rtol=1e-8, atol=1e-9)


def test_an_enclosure_holds_every_value_in_the_box(defined, mixed_problem, data):
    inside = np.random.default_rng(1).uniform(*mixed_problem.bounds.T, (500, 5))
    points = np.vstack([inside, list(itertools.product(*mixed_problem.bounds))])
    for expression, tree in defined:
        values = evaluate(expression, points.T) / data.unit
        assert tree[0]["low"] - 1e-9 <= values.min() <= values.max() <= tree[0]["high"] + 1e-9


@pytest.mark.parametrize(
    "text", ["1/(a - 1)", "1/e", "log(d)", "sqrt(e)", "d**-0.5", "tan(a)", "exp(1000*a)", "c**a"]
)
def test_a_pole_or_overflow_between_samples_is_rejected(text, mixed_problem, data):
    assert not enclose(roomy(parse(text, mixed_problem.names), data), data.inputs)


def test_the_canonical_form_keeps_the_value_and_is_final(defined, data, space):
    for _, tree in defined:
        before = column(tree, data, space)
        assert canonicalise(tree, data.inputs)
        np.testing.assert_allclose(column(tree, data, space), before, rtol=1e-8, atol=1e-9)
        once = tree.copy()
        canonicalise(tree, data.inputs)
        assert (tree == once)[: tree[0]["length"]].all()


@pytest.mark.parametrize(
    ("messy", "tidy"),
    [
        ("a*e + 2*e*a", "a*e"),
        ("a*d/a", "d"),
        ("(a*b)**2", "a**2*b**2"),
        ("exp(1 + 2*log(a + 1) + e)", "(a + 1)**2*exp(e)"),
        ("e*log(3)", "e"),
    ],
)
def test_the_canonical_form_merges_what_it_can(messy, tidy, mixed_problem, data):
    trees = [roomy(parse(text, mixed_problem.names), data) for text in (messy, tidy)]
    assert all(canonicalise(tree, data.inputs) for tree in trees)
    assert size_of(trees[0], data.inputs.scale) == size_of(trees[1], data.inputs.scale)


def test_the_jacobian_matches_finite_differences(defined, data, space):
    for _, tree in defined[:150]:
        if not canonicalise(tree, data.inputs):
            continue
        tree["free"] |= tree["value"] % 1 != 0
        project(tree, data, space)
        _, count = factorise_tree(tree, data, space)
        slopes = space.jacobian[:count] * data.unit / data.weights
        for node, slope in zip(space.nodes[:count], slopes, strict=True):
            step, sides = 1e-6 * abs(tree[node]["value"]) or 1e-9, []
            for sign in (1, -1):
                moved = tree.copy()
                moved[node]["value"] += sign * step
                sides.append(column(moved, data, space))
            noise = 1e-13 * np.abs(sides[0]).max() / step
            close = np.isclose(slope, (sides[0] - sides[1]) / (2 * step), 1e-4, 1e-6 + noise)
            assert close.mean() > 0.95  # A step may cross a kink.


def test_outer_weights_and_press_match_refitting_without_each_row(mixed_problem, data, space):
    tree = roomy(parse("1 + a*c + d + e**2", mixed_problem.names), data)
    loss = project(tree, data, space)
    linearise(tree, data, space)

    (a, _, c, d, e), y = mixed_problem.X.T, mixed_problem.y
    basis = np.column_stack([np.ones(64), a * c, d, e**2])
    others = ~np.eye(64, dtype=bool)
    left_out = [y[i] - basis[i] @ np.linalg.lstsq(basis[k], y[k])[0] for i, k in enumerate(others)]
    assert loss * data.unit**2 == pytest.approx(np.linalg.lstsq(basis, y)[1][0] / 64)
    expected = np.mean(np.square(left_out))
    assert press(space.residual, space.leverage) * data.unit**2 == pytest.approx(expected)


def test_inner_weights_are_tuned_to_an_exact_fit(mixed_problem, data, space):
    tree = roomy(parse("1 + a*c + sin(1.5*d) + e**2", mixed_problem.names), data)
    assert fit(tree, data, space, 20, 1e-6) < 1e-20


def test_rounded_equations_keep_their_loss_and_sympys_size(defined, mixed_problem, data, space):
    scale = data.inputs.scale
    for _, tree in defined:
        canonicalise(tree, data.inputs)
        before, promised = project(tree, data, space), size_of(tree, scale)
        loss = shorten(tree, new_trees(CAPACITY), np.ones(CAPACITY), data, space)
        expression = unpack(tree, scale)
        residual = evaluate(expression, mixed_problem.X.T) - mixed_problem.y
        assert np.mean(residual**2) / data.unit**2 == pytest.approx(loss, rel=1e-6)
        assert loss <= 1.1 * before
        nodes = sympy.preorder_traversal(to_sympy(expression, mixed_problem.names))
        assert len(list(nodes)) == count_nodes(tree, scale) <= promised + 2


def test_complexity_is_the_papers(mixed_problem, data):
    def complexity(text):
        return complexity_of(roomy(parse(text, mixed_problem.names), data))

    assert complexity("5") == 0
    assert complexity("5 + 2*a*a*d") == 10 + 1 + 0.25 * 3
    # A combo, an operator, and inside it two weights and a combo.
    assert complexity("d*log(1 + 2*a)") == 10 + 5 + 0.25 * 2


def test_the_archive_keeps_the_best_of_each_size():
    archive, tree = new_archive(5, 4), new_trees(4)
    for size, loss in [(1, 9.0), (3, 5.0), (3, 7.0), (4, 6.0), (5, 1.0), (6, 0.0)]:
        offer(archive, tree, size, loss)
    assert archive.losses.tolist() == [np.inf, 9, np.inf, 5, 6, 1]
    assert undominated(archive.losses).tolist() == [1, 3, 5]

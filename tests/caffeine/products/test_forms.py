import math

import numpy as np
import pytest

from caffeine.expression import evaluate
from caffeine.products.form import Bracket, Form, Product, tidied, times
from caffeine.products.goal import Column, Goal
from caffeine.products.layout import as_corrections, laid_out, with_small_angles
from caffeine.products.library import Library
from caffeine.products.network import Network, value_of

COLUMNS = 4
LIBRARY = Library([(0,)] * COLUMNS)
each_seed = pytest.mark.parametrize("seed", range(12))


def random_product(rng, depth):
    powers = [(int(rng.integers(COLUMNS)), rng.choice([-1, 1, 1, 0.5])) for _ in range(2)]
    brackets = tuple(
        Bracket(tuple(random_product(rng, depth - 1) for _ in range(rng.integers(1, 4))), power)
        for power in rng.choice([-1, 1, -0.5], rng.integers(3) if depth else 0)
    )
    return times(Product((), brackets, rng.choice([1, 1, 2.5])), powers)


def random_form(seed):
    rng, link = np.random.default_rng(seed), ("log", "sum", "atan")[seed % 3]
    terms = [random_product(rng, 2) for _ in range(1 if link == "log" else 2)]
    terms[1:] = [term._replace(weight=-term.weight) for term in terms[1:]]
    return Form(link, tuple(terms), 0.3 * (link == "atan")), rng.normal(size=(COLUMNS, 9))


@each_seed
def test_rewriting_keeps_the_value(seed):
    form, logs = random_form(seed)
    rewritten = as_corrections(form, logs), with_small_angles(form, logs)
    for other in (tidied(form), laid_out(form, LIBRARY), *rewritten):
        assert value_of(other, logs) == pytest.approx(value_of(form, logs))


@each_seed
def test_the_printed_equation_is_the_fitted_one(seed):
    form, logs = random_form(seed)
    goal = Goal(form.link, (0,), -2.0, decibels=seed % 6 == 0)
    expression = goal.expression(form, [Column(index) for index in range(COLUMNS)])
    assert evaluate(expression, np.exp(logs)) == pytest.approx(goal.output(value_of(form, logs)))


@each_seed
def test_slopes_agree_with_differences(seed):
    form, logs = random_form(seed)
    network = Network(form)
    state = network.state(network.start, logs)
    steps = 1e-6 * np.eye(len(network.start))
    differences = [network.state(network.start + s, logs).value - state.value for s in steps]
    expected = pytest.approx(np.array(differences) / 1e-6, rel=1e-3, abs=1e-4)
    assert network.slopes(state, logs) == expected


def test_fractions_are_cleared_from_a_bracket():
    a, b, c = (Product(((column, 1),)) for column in range(3))
    over_a = [times(term, [(0, -1)]) for term in (a, b, c)]
    form = Form("log", (Product(brackets=(Bracket(tuple(over_a), -1),)),))
    assert laid_out(form, LIBRARY).terms == (a._replace(brackets=(Bracket((a, b, c), -1),)),)


def test_a_large_angle_becomes_a_right_angle_less_a_small_one():
    form = Form("atan", (Product(((0, 1),), weight=4.0),))
    expected = Form("atan", (Product(((0, -1),), weight=-0.25),), math.pi / 2)
    assert with_small_angles(form, np.zeros((1, 3))) == expected

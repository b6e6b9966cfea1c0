"""Equations come out in the form that a designer would write."""

import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from caffeine import CaffeineRegressor
from caffeine.expression import Call, Input, Sum, Term, evaluate, factors_in
from caffeine.parsing import parse
from caffeine.printing import to_text
from caffeine.tidying.choosing import _without_fitted_noise
from caffeine.tidying.clutter import clutter, settled_exponents
from caffeine.tidying.rewrites import Rewriter

NAMES = ["a", "b", "c"]
COLUMNS = np.exp(np.random.default_rng(0).uniform(-1.5, 1.5, (3, 200)))


def forms_of(text, **allowed):
    rewriter = Rewriter(COLUMNS, np.ones(3, bool), **({"may_log": True, "may_abs": True} | allowed))
    return list(rewriter.forms(parse(text, NAMES)))


def calls(expression):
    return {factor.operator for factor in factors_in(expression) if isinstance(factor, Call)}


@pytest.mark.parametrize(
    ("text", "operator", "tolerance"),
    [
        ("120*a**1.296e-4/b**0.00288 - 119.47", "log", 2e-3),
        ("c*a**0.03 - c", "log", 0.02),
        ("exp(-0.4*a**0.21)", "log", 0.2),
        ("3*sqrt((a - b)**2)", "abs", 1e-12),
        ("sqrt(2*(a - b)**2*(c - 1)**2/a**0.48)", "abs", 1e-12),
        ("sqrt((a - b)**2 + 1e-8)", "abs", 1e-4),
        ("max(a - b, b - a)", "abs", 1e-12),
        ("20*max(b, 0.5*a) - 5*a - 10*b", "abs", 1e-12),
        ("c + min(a - b, b - a)", "abs", 1e-12),
    ],
)
def test_a_disguise_is_seen_through_and_the_value_kept(text, operator, tolerance):
    form, values = forms_of(text)[0], evaluate(parse(text, NAMES), COLUMNS)
    assert calls(form) == {operator}
    assert np.std(evaluate(form, COLUMNS) - values) < tolerance * np.std(values)
    assert not any(operator in calls(f) for f in forms_of(text, **{f"may_{operator}": False}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("b/a**0.98", "b/a"),
        ("a**1.018/b**0.028", "a"),
        ("a**0.68*c/b**0.72", "(a/b)**0.7*c"),
        ("exp(a)*exp(2*b)", "exp(a + 2*b)"),
        ("3*log(a) - 3.1*log(b)", "3*log(a/(b))"),
    ],
)
def test_plainer_forms_are_proposed(text, expected):
    assert expected in [to_text(form, NAMES) for form in forms_of(text)]


def test_a_shared_exponent_is_read_once_and_held():
    shared, apart = (Sum((Term(1.0, (Input(0, 0.7), Input(1, p))),)) for p in (-0.7, -0.6))
    assert clutter(apart) == 2 * clutter(shared) > clutter(parse("sqrt(a)/b**2", NAMES)) == 0
    assert (settled_exponents(shared), settled_exponents(apart)) == ({0.7}, set())


def test_the_error_of_measuring_is_not_modelled_but_a_small_true_term_is():
    class Found(NamedTuple):
        press: float

    def kept(*presses):
        return [found.press for found in _without_fitted_noise([*map(Found, presses)], 1e-19)]

    assert kept(1, 0.3, 1e-10, 4e-11, 2e-11) == [1, 0.3, 1e-10]
    assert kept(1, 1e-10, 4e-11, 1e-19) == [1, 1e-10, 1e-19]
    assert kept(1, 1e-3, 1e-5, 1e-7, 1e-8, 5e-9) == [1, 1e-3, 1e-5, 1e-7, 1e-8, 5e-9]


def fitted(y, **columns):
    return CaffeineRegressor(effort=0.1).fit(pd.DataFrame(columns), y)


def noise(size):
    return np.random.default_rng(1).normal(0, size, COLUMNS.shape[1])


def test_an_rc_corner_measured_to_seven_digits():
    r, c = 3e3 * COLUMNS[0], 3e-9 * COLUMNS[1]
    corner = 1 / (2 * math.pi * r * c)
    between_points = np.log10(corner) * 200 % 1  # as `meas` interpolates a sweep
    measured = corner * (1 + 2e-5 * between_points * (1 - between_points))
    fit = fitted([float(f"{value:.6e}") for value in measured], r=r, c=c)
    assert re.fullmatch(r"0\.159\d*/\(r\*c\)", str(fit.short_)) and fit.model_ is fit.short_


def test_a_ratio_of_currents_keeps_whole_exponents():
    id1, id2, v = COLUMNS
    fit = fitted(3 * v * id2 / id1**0.998 + noise(0.1), id1=id1, id2=id2, v=v)
    assert re.fullmatch(r"[\d.]+\*id2\*v/id1", str(fit.short_))


def test_a_magnitude_is_written_with_abs():
    a, b, _ = COLUMNS
    short = fitted(5 * np.abs(a - 2 * b) + noise(0.01), a=a, b=b).short_
    assert calls(short.expression) == {"abs"} and short.size <= 9


def test_a_logarithm_is_not_written_as_a_tiny_power():
    n, k, r = COLUMNS
    short = fitted(0.7 + 0.03 * k * np.log(9 * n) - 0.02 * np.log(r) + noise(1e-4), n=n, k=k, r=r)
    assert calls(short.short_.expression) == {"log"} and clutter(short.short_.expression) == 0

"""The variants as users call them."""

import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from caffeine import CaffeineRegressor, Tube, relative_error
from caffeine.expression import Call, Input, Power, factors_in
from caffeine.operators import OPERATOR_NAMES
from caffeine.papers import MATOUSEK, SECTION_5, Evolution

VARIANTS = [
    {"search": "whigham"},
    {"search": "whigham", "introns": True},
    {"search": "whigham", "grammar": "simple"},
    {"search": "ge"},
    {"search": "ge", "introns": True},
    {"search": "ge", "grammar": "simple"},
    {"search": "sux"},
]
each_variant = pytest.mark.parametrize(
    "variant", VARIANTS, ids=lambda v: "-".join(map(str, v.values()))
)
each_search = pytest.mark.parametrize("search", ["whigham", "ge", "sux"])
QUICK = Evolution(population=100, generations=40)


def fit(X, y, evolution=QUICK, **options):
    return CaffeineRegressor(evolution=evolution, **options).fit(X, y)


def clean_rows(seed=0):
    X = np.random.default_rng(seed).uniform(0.5, 3, (150, 4))
    return X, 2 + 3 * X[:, 0] * X[:, 1] - 1.5 / X[:, 2]


def sums_in(expression):
    """Each sum, with the number of operators around it."""
    yield expression, 0
    for factor in (f for term in expression.terms for f in term.factors):
        inner = [factor.base] if isinstance(factor, Power) else getattr(factor, "arguments", ())
        yield from ((total, depth + 1) for each in inner for total, depth in sums_in(each))


@each_variant
def test_an_equation_is_recovered_with_no_spare_term(variant):
    assert str(fit(*clean_rows(), None, **variant).model_) == "2 + 3*x0*x1 - 1.5/x2"


@each_variant
def test_the_tube_ignores_wild_targets_and_squared_error_does_not(variant):
    X, clean = clean_rows()
    rng, y = np.random.default_rng(1), clean.copy()
    y[:18] += rng.choice([-1, 1], 18) * rng.uniform(30, 80, 18)
    model = fit(X, y, None, loss="tube", **variant).model_
    np.testing.assert_allclose(model.predict(X), clean, rtol=1e-9)
    assert "grammar" in variant or str(model) == "2 + 3*x0*x1 - 1.5/x2"
    assert relative_error(clean, fit(X, y, **variant).predict(X), np.ptp(clean)) > 0.02


def test_the_tube_finds_wild_rows_among_noise_and_beyond_those_that_the_search_sees():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 2, (5000, 2))
    clean = 1 + 4 * X[:, 0] / X[:, 1]
    y = clean + rng.normal(0, 0.05, 5000) + 100 * (rng.random(5000) < 0.12)
    model = fit(X, y, search="whigham", loss="tube").model_
    assert np.abs(model.predict(X) - clean).mean() < 0.01


@pytest.mark.parametrize("model", ["interest", "linear"])
def test_a_run_ends_when_the_tubes_last_adaptation_is_met(rows, model):
    tube, log = Tube(start=0.5, reduction=10, model=model, iterations=8), []
    fit(*rows, Evolution(objectives="error", observer=log.append), search="sux", loss=tube)
    assert log[-1].radius == tube.radius(8) and log[-1].generation < 500
    X, y = rows
    outside = np.mean(np.abs(log[-1].predict(X) - y) > log[-1].radius * np.ptp(y))
    assert log[-1].error == pytest.approx(outside, abs=1e-5) and outside <= 0.2


@each_variant
def test_every_model_keeps_to_the_users_limits(rows, variant):
    limits = {"max_size": 30, "max_terms": 3, "max_depth": 1, "exponents": (-1, 1)}
    front = fit(*rows, operators=("log", "max", "sqrt"), **limits, **variant).front_
    assert len(front) > 2
    for model in front:
        assert model.size <= 30
        for total, depth in sums_in(model.expression):
            assert depth <= 1 and sum(bool(term.factors) for term in total.terms) <= 3
        for factor in factors_in(model.expression):
            if isinstance(factor, Call):
                assert factor.operator in ("log", "max")
            else:
                assert factor.exponent in ((-1, 1) if isinstance(factor, Input) else (0.5,))


@each_variant
def test_models_are_finite_over_the_box_and_as_good_as_they_say(rows, variant):
    X, y = rows
    box = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (2000, 5))
    front = fit(X, y, operators=OPERATOR_NAMES, **variant).front_
    assert front[-1].train_error < 0.06
    for model in front:
        assert np.isfinite(model.predict(box)).all()
        assert relative_error(y, model.predict(X), np.ptp(y)) == pytest.approx(model.train_error)


@each_variant
def test_a_seed_gives_the_same_front_for_any_jobs(rows, variant):
    runs = [(0, 1), (0, 2), (1, 1)]
    a, b, c = (repr(fit(*rows, random_state=s, n_jobs=n, **variant).front_) for s, n in runs)
    assert a == b != c


@each_search
@pytest.mark.parametrize("loss", ["squared", "tube"])
def test_odd_tables_give_sensible_models(search, loss):
    def equation(X, y, **options):
        return str(fit(np.array(X, float), y, search=search, loss=loss, **options).model_)

    x = np.arange(8.0)
    assert equation(x[:, None], x**2) == "x0**2"
    assert equation(np.column_stack([x, x, 0 * x]), 5 + 0 * x) == "5"
    assert equation([[1]], [3]) == "3"
    assert "x" not in equation(x[:, None], x, max_size=1)


@each_search
def test_scaled_inputs_fit_any_units(search):
    X = np.random.default_rng(0).uniform(1, 3, (50, 2)) * [1e-35, -1e9]
    y = X[:, 1] / X[:, 0] ** 2
    model = fit(X, y, replace(QUICK, scale_inputs=True), search=search).model_
    assert str(model) == "x1/x0**2"


def test_rows_of_no_weight_are_ignored():
    X, y = clean_rows()
    weights = np.arange(150) % 3
    regressor = CaffeineRegressor(search="ge").fit(X, y + 50 * (weights == 0), weights)
    assert str(regressor.model_) == "2 + 3*x0*x1 - 1.5/x2"


def test_a_run_stops_at_the_first_generation_within_the_target(rows):
    log = []
    fit(*rows, replace(SECTION_5, target_error=0.012, observer=log.append), search="whigham")
    errors = [progress.error for progress in log]
    assert errors == sorted(errors, reverse=True) and errors[-1] <= 0.012 < errors[-2]
    X, y = rows
    assert relative_error(y, log[-1].predict(X), np.ptp(y)) == pytest.approx(errors[-1])


def test_effort_and_time_set_the_number_of_generations(rows):
    log = []
    watched = Evolution(population=10, observer=log.append)
    fit(*rows, watched, search="ge", effort=0.02)
    assert log[-1].generation == 10
    started = time.perf_counter()
    fit(*rows, watched, search="ge", effort=0.02, max_time=0.2)
    assert time.perf_counter() - started >= 0.2


def test_pruning_adds_the_shorter_models_to_the_front(rows):
    evolution = replace(SECTION_5, generations=30, target_error=None)
    pruned, whole = (fit(*rows, replace(evolution, prune=p), search="sux") for p in (True, False))
    assert pruned.front_[1].size < whole.front_[1].size


@each_search
@pytest.mark.parametrize("loss", ["squared", "tube"])
def test_ctrl_c_keeps_the_front_so_far(rows, search, loss):
    def interrupt(progress):
        if progress.generation == 5:
            raise KeyboardInterrupt

    stopped = fit(*rows, Evolution(observer=interrupt), search=search, loss=loss)
    whole = fit(*rows, Evolution(generations=5), search=search, loss=loss)
    assert stopped.interrupted_ and not whole.interrupted_
    assert repr(stopped.front_) == repr(whole.front_)


@pytest.mark.parametrize("search", ["ge", "whigham"])
def test_a_users_grammar_names_inputs_with_their_signs(search):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"v(out)": rng.uniform(1, 2, 40), "id": rng.uniform(-3, -1, 40)})
    grammar = "<e> ::= <v> | <v> * sin(<v> + <v>)\n<v> ::= v(out) | id"
    y = 4 * X["id"] * np.sin(X["v(out)"] + X["id"])
    assert str(fit(X, y, search=search, grammar=grammar).model_) == "4*id*sin(v(out) + id)"


@pytest.mark.parametrize("loss", ["squared", "tube"])
@pytest.mark.parametrize(
    ("grammar", "function"),
    [("polynomial", lambda x: x * x - 3 * x), ("trigonometric", lambda x: x + np.sin(x))],
)
def test_the_second_papers_set_up_evolves_its_own_constants(grammar, function, loss):
    x, log = np.linspace(-2, 2, 50)[:, None], []
    evolution = replace(MATOUSEK, observer=log.append)
    fit(x, function(x[:, 0]), evolution, search="ge", grammar=grammar, loss=loss)
    np.testing.assert_allclose(log[-1].predict(x), function(x[:, 0]), atol=1e-9)


def test_ge_on_a_grammar_of_table_one_defaults_to_the_second_papers_set_up(rows):
    options = {"search": "ge", "grammar": "polynomial", "effort": 0.05}
    assert repr(fit(*rows, None, **options).front_) == repr(fit(*rows, MATOUSEK, **options).front_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": "sux", "introns": True}, "fixed genotype"),
        ({"search": "sux", "grammar": "simple"}, "fixed genotype"),
        ({"grammar": "simple", "introns": True}, "canonical grammar"),
        ({"grammar": "polynomial", "operators": ["sin"]}, "list their own"),
        ({"grammar": "<e> ::= log(x3)"}, "no expression that is finite"),
        ({"start": "x0"}, "start at random"),
        ({"evolution": {"population": 5}}, "must be None or"),
        ({"evolution": MATOUSEK}, "another grammar"),
        ({"evolution": MATOUSEK, "search": "whigham", "grammar": "simple"}, "search='ge'"),
        ({"evolution": Evolution(structural=True)}, "wraps=0"),
        ({"evolution": SECTION_5, "loss": "tube"}, "target_error"),
        ({"evolution": Evolution(depth=2), "search": "whigham", "grammar": "simple"}, "depth=3"),
        ({"evolution": Evolution(population=10_000)}, "limit of 30000"),
    ],
)
def test_senseless_options_are_refused(rows, options, message):
    with pytest.raises(ValueError, match=message):
        fit(*rows, **{"search": "ge"} | options)


@pytest.mark.parametrize(
    "fields",
    [
        {"population": 1},
        {"population": 20.5},
        {"generations": "many"},
        {"target_error": 5},
        {"objectives": "size"},
        {"selection": "tournament"},
        {"linear_weights": False, "max_bases": 2},
    ],
)
def test_senseless_evolutions_are_refused(fields):
    with pytest.raises(ValueError):
        Evolution(**fields)


def test_the_regressor_loads_none_of_this_and_the_options_need_no_numba():
    script = (
        "import sys, caffeine.papers; assert 'numba' not in sys.modules;"
        "del sys.modules['caffeine.papers']; import caffeine.regressor;"
        "assert 'caffeine.papers' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0

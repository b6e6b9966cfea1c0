"""The default search, through the estimator."""

import math
import pickle
import re
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.utils.estimator_checks import parametrize_with_checks

from caffeine import CaffeineRegressor, ExtrapolationWarning, Scale, relative_error
from caffeine.expression import Call, Input, Power, factors_in
from caffeine.guided.race import Race

pytestmark = pytest.mark.filterwarnings("ignore::caffeine.ExtrapolationWarning")


def fit(X, y, effort=0.05, **options):
    return CaffeineRegressor(effort=effort, **options).fit(X, y)


def rows(count=120, seed=0, **ranges):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.uniform(*ends, count) for name, ends in ranges.items()})


def awkward(count, seed):
    """A smooth target that no short equation fits exactly, on inputs of every sign."""
    X = rows(count, seed, a=(1, 3), b=(1e-5, 1e-4), c=(-4, -1), d=(-1, 1))
    y = np.arctan(X.a * X.b * 2e4) * np.sqrt(-X.c) + 0.3 * np.sin(2 * X.d) / X.a + 1
    return X, y + np.random.default_rng(seed).normal(0, 0.01, count)


@pytest.fixture(scope="module")
def fitted():
    return fit(*awkward(200, 0), effort=0.3, max_size=70)


@parametrize_with_checks([CaffeineRegressor(effort=0.01, max_size=30)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_front_trades_size_for_error(fitted):
    sizes, errors = zip(*((m.size, m.train_error) for m in fitted.front_), strict=True)
    assert sizes[0] == 1 and sizes[-1] <= 70 and len(sizes) > 15
    assert (np.diff(sizes) > 0).all() and (np.diff(errors) < 0).all()
    assert fitted.short_.size <= fitted.model_.size
    assert len(fitted.front_.to_frame()) == len(sizes)


def test_every_printed_equation_is_its_model(fitted):
    X, y = awkward(200, 0)
    for model in fitted.front_:
        printed = [eval(str(model), {**vars(math), **row}) for row in X.to_dict("records")]
        np.testing.assert_allclose(printed, model.predict(X), rtol=1e-10, atol=1e-12)
        assert relative_error(y, printed, np.ptp(y)) == pytest.approx(model.train_error)


def test_sympy_would_not_make_an_equation_longer(fitted):
    for model in fitted.front_:
        assert len(list(sympy.preorder_traversal(model.sympy().doit()))) <= model.size


def test_every_model_is_finite_over_the_box(fitted):
    rng, (low, high) = np.random.default_rng(0), np.array(fitted.model_.bounds).T
    points = np.clip(rng.uniform(2 * low - high, 2 * high - low, (20_000, 4)), low, high)
    for model in fitted.front_:
        assert np.abs(model.predict(points)).max() < 20


def test_bounds_widen_the_box():
    X = rows(a=(2, 4))
    front = fit(X, 1 / (X.a - 1), bounds={"a": (0.5, 4)}).front_
    grid = np.linspace(0.5, 4, 3501)[:, None]
    assert all(np.isfinite(m.predict(grid)).all() and m.bounds == ((0.5, 4),) for m in front)


def test_estimated_errors_are_near_those_on_new_rows(fitted):
    (_, y), (X_new, y_new) = awkward(200, 0), awkward(4000, 1)
    for model in fitted.front_:
        actual = relative_error(y_new, model.predict(X_new), np.ptp(y))
        assert 0.6 < model.estimated_error / actual < 1.8


def test_constants_are_short(fitted):
    for number in fitted.short_.sympy().atoms(sympy.Float):
        assert float(f"{float(number):.4g}") == float(number)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("3*a**2 - 2*a + 1", "1 + 3*a**2 - 2*a"),
        ("a*b/(a + b)", "a*b/(a + b)"),
        ("0.25/sqrt(a*b)", "0.25/(sqrt(a)*sqrt(b))"),
        ("2*exp(0.7*a)/b", "2*exp(0.7*a)/b"),
        ("sqrt(a**2 + 4*b)", "sqrt(a**2 + 4*b)"),
    ],
)
def test_exact_formulas_come_back_with_no_spare_term(formula, expected):
    X = rows(a=(1, 5), b=(1, 5), idle=(1, 5))
    model = fit(X, X.eval(formula), effort=1).model_
    found, wanted = sympy.sympify(str(model)), sympy.sympify(expected)
    np.testing.assert_allclose(model.predict(X), X.eval(expected), rtol=1e-12)
    assert sympy.count_ops(found) <= sympy.count_ops(wanted) + 1
    assert len(str(model)) <= len(expected) + 8


def test_a_polynomial_keeps_its_coefficients():
    x = np.linspace(-2, 3, 40)[:, None]
    assert str(fit(x, 3 * x[:, 0] ** 2 - 2 * x[:, 0] + 1, effort=1).model_) == "1 + 3*x0**2 - 2*x0"


@pytest.mark.parametrize("count", [6, 12, 100])
def test_the_rounding_of_a_saved_table_is_not_modelled(count):
    X = rows(count, r=(1e3, 1e5), c=(1e-9, 1e-8))
    saved = X.assign(f=1 / (2 * math.pi * X.r * X.c)).map(lambda value: float(f"{value:.6g}"))
    model = fit(saved[["r", "c"]], saved.f, effort=1).model_
    assert re.fullmatch(r"0\.15915\d*/\(r\*c\)", str(model))


def test_a_weak_signal_still_gives_a_short_equation():
    X = rows(400, a=(1, 2), b=(1, 2))
    y = 2 * X.a + np.random.default_rng(0).normal(size=400)
    assert fit(X, y).short_.used_inputs == ("a",)


def test_a_short_equation_does_not_chase_a_negligible_error():
    X = rows(a=(1, 2), b=(1, 2))
    regressor = fit(X, 2 * X.a + 1 + 1e-4 * np.arctan(X.a * X.b), effort=0.3)
    assert regressor.short_.size <= 5 < regressor.model_.size


def test_four_points_from_zero_give_the_square():
    assert str(fit([[0], [1], [2], [3]], [0, 1, 4, 9], effort=1).model_) == "x0**2"


def test_errors_are_right_far_from_zero():
    X = rows(a=(1, 2))
    y = 4000 + 10 * X.a + np.random.default_rng(0).normal(size=len(X))
    for model in fit(X, y).front_:
        assert model.train_error == pytest.approx(relative_error(y, model.predict(X), np.ptp(y)))
    assert model.train_error * np.ptp(y) < 1.1


def test_units_do_not_matter():
    X = rows(c=(1, 5), f=(1, 5))
    model = fit(X * [1e-15, 1e9], 1e23 * (X.f / X.c + 0.5 * X.f**2), effort=1).model_
    assert model.train_error < 1e-12 and model.size <= 13


@pytest.mark.parametrize("value", [5.0, 0.0, -1e-20])
def test_a_constant_target_gives_that_constant(value):
    regressor = fit(rows(a=(1, 2)), np.full(120, value))
    assert [float(str(model)) for model in regressor.front_] == [value]
    assert regressor.model_.train_error < 1e-12


def test_constant_and_duplicate_inputs_do_no_harm():
    X = rows(a=(1, 2)).assign(twin=lambda t: t.a, fixed=3.0, zero=0.0)
    model = fit(X, 2 * X.a + 1, effort=1).model_
    assert str(model) in ("1 + 2*a", "1 + 2*twin")


@pytest.mark.parametrize("count", [1, 2, 3])
def test_very_few_rows_give_a_sensible_model(count):
    X, y = np.array([[1.0, 5], [2, 3], [3, 9]])[:count], np.array([2.0, 3.7, 6.1])[:count]
    model = fit(X, y).model_
    assert model.size <= 7 and np.isfinite(model.estimated_error)
    assert y.min() - 1 <= model.predict(X).min() <= model.predict(X).max() <= y.max() + 1


def test_negative_and_signed_inputs_give_real_equations():
    X = rows(n=(-9, -1), s=(-2, 2))
    model = fit(X, np.sqrt(-X.n) * X.s, effort=1).model_
    assert str(model) == "sqrt(-n)*s"


def test_a_wide_input_costs_only_the_candidates_that_overflow():
    X = rows(a=(0, 1000))
    assert str(fit(X, np.exp(-X.a / 200), effort=1).model_) == "exp(-0.005*a)"


def test_any_column_name_works():
    names = ["N", "I", "lambda", "gamma", "v(out)", "W/L", "Cµ"]
    X = rows(**dict.fromkeys(names, (1, 2)))
    model = fit(X, X.prod(axis=1), effort=1).model_
    assert model.sympy() == sympy.Mul(*map(sympy.Symbol, names))
    assert str(model) == "N*I*lambda*gamma*v(out)*(W/L)*Cµ"


def test_swapped_columns_are_refused_or_matched(fitted):
    X, _ = awkward(5, 0)
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(X.iloc[:, ::-1])
    assert (fitted.model_.predict(X.iloc[:, ::-1]) == fitted.predict(X)).all()


def test_predicting_outside_the_box_warns(fitted):
    X, _ = awkward(200, 0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fitted.predict(X)
        with pytest.raises(ExtrapolationWarning, match="a is outside"):
            fitted.predict(X.assign(a=5.0))


def test_a_new_process_unpickles_and_refits_the_same(fitted, tmp_path):
    """This also loads the kernels from a warm cache."""
    X, y = awkward(200, 0)
    (tmp_path / "saved").write_bytes(pickle.dumps((fitted, X, y)))
    code = (
        "import pickle, sys; fitted, X, y = pickle.load(open(sys.argv[1], 'rb'));"
        "print(fitted.predict(X).tolist()); print(fitted.fit(X, y).model_)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "saved"], capture_output=True, text=True, check=True
    )
    assert done.stdout == f"{fitted.predict(X).tolist()}\n{fitted.model_}\n"
    assert "Compiling" not in done.stderr


def test_the_front_does_not_depend_on_the_number_of_jobs(fitted):
    assert fit(*awkward(200, 0), effort=0.3, max_size=70, n_jobs=2).front_ == fitted.front_


@pytest.mark.parametrize(("count", "inputs"), [(30, 3), (100, 13), (243, 13), (200, 100)])
def test_pure_noise_gives_a_constant(count, inputs):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        model = fit(rng.uniform(1, 2, (count, inputs)), rng.normal(size=count), 0.2).model_
        assert model.size == 1


def test_the_inputs_that_matter_are_found_among_many():
    X = np.random.default_rng(0).uniform(1, 3, (300, 300))
    model = fit(X, X[:, 7] * X[:, 250] + X[:, 99] / X[:, 123], effort=1).model_
    assert str(model) in ("x7*x250 + x99/x123", "x99/x123 + x7*x250")


def test_operators_exponents_terms_and_nesting_are_obeyed():
    options = {"operators": ["log", "inv"], "exponents": [-1, 1], "max_terms": 3, "max_depth": 1}
    for model in fit(*awkward(100, 0), **options).front_:
        assert sum(bool(term.factors) for term in model.expression.terms) <= 3
        for factor in factors_in(model.expression):
            match factor:
                case Input(_, exponent):
                    assert exponent in (-1, 1)
                case Power(inner, -1) | Call("log", (inner,)):
                    assert all(isinstance(f, Input) for f in factors_in(inner))
                case _:
                    pytest.fail(f"{factor} is not allowed")


def test_weights_decide_which_rows_count():
    X = rows(a=(1, 2))
    y, heavy = np.where(X.index < 60, 2 * X.a, 5 * X.a), np.where(X.index < 60, 1e6, 1.0)
    predicted = CaffeineRegressor(effort=0.05).fit(X, y, heavy).predict(X)
    np.testing.assert_allclose(predicted, 2 * X.a, rtol=1e-3)


def test_a_hand_equation_is_a_start_whose_constants_are_tuned():
    X = rows(a=(1, 2), b=(1, 2), c=(1, 2))
    y = 2.5 * X.c * np.sin(6.2 * X.a * X.b) / (X.a + 3 * X.c)
    model = fit(X, y, effort=0.01, start="c*sin(6*a*b)/(a + 2*c)").model_
    assert model.train_error < 1e-10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"operators": ["cube"]}, "no operator 'cube'"),
        ({"exponents": [0]}, "exponents"),
        ({"max_size": 0}, "max_size"),
        ({"max_size": 10**6}, "max_size"),
        ({"start": "1/(a - 1.5)"}, "undefined"),
        ({"start": "sin(a)", "operators": ["log"]}, "goes beyond"),
        ({"start": "a + log(a)", "max_size": 3}, "more than max_size"),
        ({"bounds": {"q": (0, 1)}}, "'q'"),
        ({"introns": True}, "papers"),
        ({"folds": 1}, "folds must be a whole number from 2 to 20, or 0"),
        ({"loss": "huber"}, "loss must be one of"),
        ({"loss": "squared", "scale": Scale("log")}, "cannot be measured on the log scale"),
        ({"loss": "relative", "search": "sux"}, "no relative loss"),
        ({"search": "constants"}, "needs an equation"),
        ({"search": "constants", "start": "1/(a - 1.5)"}, "undefined"),
    ],
)
def test_bad_options_are_explained(options, message):
    X = rows(a=(1, 2))
    with pytest.raises(ValueError, match=message):
        fit(X, X.a, **options)


def test_too_many_inputs_are_refused():
    with pytest.raises(ValueError, match="limit of 5000"):
        fit(np.ones((3, 5001)), np.ones(3))


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_keeps_the_front_so_far(monkeypatch, jobs):
    epoch, calls = Race.epoch, iter(range(5))

    def interrupted(race, pool):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return epoch(race, pool)

    monkeypatch.setattr(Race, "epoch", interrupted)
    regressor = fit(*awkward(100, 0), effort=1000, n_jobs=jobs)
    assert regressor.interrupted_ and regressor.model_.train_error < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_the_tube_loss_ignores_wild_rows_where_squared_error_cannot(seed):
    X, rng = rows(200, seed, a=(1, 5), b=(1, 5), idle=(1, 5)), np.random.default_rng(seed)
    clean = (X.a * X.b / (X.a + X.b)).to_numpy()
    y = clean.copy()
    y[:24] += rng.choice([-1, 1], 24) * rng.uniform(1, 4, 24)
    found = fit(X, y, effort=1, loss="tube").model_.sympy()
    assert sympy.cancel(found - sympy.sympify("a*b/(a + b)")) == 0
    assert np.abs(fit(X, y, effort=0.2, loss="squared").predict(X) - clean).max() > 0.05

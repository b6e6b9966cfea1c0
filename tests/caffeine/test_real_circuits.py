"""What circuits do to a fit: decades, dead samples, changes of regime, sweeps and steps."""

import itertools

import numpy as np
import pandas as pd
import pytest

from benchmarks.circuits import drain_current
from caffeine import CaffeineRegressor, Scale, relative_error
from caffeine.engine.data import Problem
from caffeine.engine.objective import ASINH, Objective
from caffeine.guided.race import Race

pytestmark = pytest.mark.filterwarnings("ignore::caffeine.ExtrapolationWarning")


def fit(X, y, effort=0.05, **options):
    return CaffeineRegressor(effort=effort, max_size=60, **options).fit(X, y)


def sizes(count, seed, names="abc", low=1.0, high=10.0):
    logs = np.random.default_rng(seed).uniform(np.log(low), np.log(high), (count, len(names)))
    return pd.DataFrame(np.exp(logs), columns=[*names])


def noise(count, size, seed=0):
    return np.random.default_rng(seed).normal(0, size, count)


def over_the_box(X):
    """Every vertex, and points inside."""
    low, high = X.min().to_numpy(), X.max().to_numpy()
    inside = np.random.default_rng(9).uniform(low, high, (3000, len(low)))
    return np.vstack([[*itertools.product(*zip(low, high, strict=True))], inside])


def test_a_pmos_drain_current_is_right_over_ten_decades_and_keeps_its_sign():
    (X, y), (X_new, y_new) = drain_current(240, 0), drain_current(1000, 1)
    assert y.max() / y.min() > 1e9
    found = fit(X, -y, effort=0.3)
    assert found.scale_ == Scale("log")
    assert np.mean(np.abs(found.predict(X_new) / -y_new - 1) < 0.25) >= 0.98
    assert all((model.predict(over_the_box(X)) < 0).all() for model in found.front_)


def test_an_output_of_both_signs_over_decades_is_fitted_relative_to_its_value():
    def current(X):
        return 1e-9 * np.sinh(14 * X.v + 2 * np.tanh(X.v * X.w))

    X, X_new = (
        pd.DataFrame(
            np.random.default_rng(seed).uniform((-1, 1), (1, 2), (200, 2)), columns=[*"vw"]
        )
        for seed in (0, 1)
    )
    found = fit(X, current(X), effort=0.1)
    assert found.scale_.kind == "asinh"
    assert np.mean(np.abs(found.predict(X_new) / current(X_new) - 1) < 0.1) > 0.9


@pytest.mark.parametrize(("noisy", "kind"), [(np.add, "linear"), (np.multiply, "log")])
def test_the_scale_follows_the_noise(noisy, kind):
    X = sizes(200, 0, "ab")
    y = noisy(X.a + X.b, 1 + noise(200, 0.05))
    assert fit(X, y).scale_.kind == kind


def test_a_loss_or_a_scale_can_be_asked_for():
    X = sizes(100, 0, "ab")
    narrow, wide = 100 + X.a + noise(100, 0.1), X.a**4 * (1 + noise(100, 0.05))
    assert fit(X, narrow, 0.01, loss="relative").scale_ == Scale("log")
    assert fit(X, wide, 0.01, scale=Scale()).scale_ == Scale()
    squared = fit(X, wide, 0.01, loss="squared")
    assert squared.scale_ == Scale() and float(str(squared.front_[0])) == pytest.approx(
        wide.mean(), rel=0.2
    )
    assert (np.diff([model.train_error for model in squared.front_]) < 0).all()


@pytest.mark.parametrize("dead", [-80.0, 0.0, 1e30])
def test_dead_samples_do_not_bend_the_equation_and_are_named(dead):
    X = sizes(200, 0)
    clean = 40 + 8 * np.log(X.a * X.b)
    is_dead = np.arange(200) % 25 == 0
    found = fit(X, np.where(is_dead, dead, clean + noise(200, 0.1)))
    assert np.abs(found.predict(X) - clean).max() < 0.1
    assert (found.wild_ == is_dead).all()


def amplifier(X):
    """A gain in dB that collapses where a transistor leaves saturation."""
    headroom = 1.4 - np.sqrt(X.a * X.b / (X.c * X.d)) / 2
    return 60 + 6 * np.log(X.e * X.c / X.a) - 90 / (1 + np.exp(12 * headroom))


@pytest.fixture(scope="module")
def collapsing():
    X = sizes(200, 0, "abcdefgh")
    return X, fit(X, amplifier(X) + noise(200, 0.5), effort=0.15)


def test_no_equation_is_absurd_anywhere_in_the_box(collapsing):
    X, found = collapsing
    for model in found.front_:
        values = model.predict(over_the_box(X))
        assert values.min() > -130 and values.max() < 130


def test_best_is_better_than_short_and_than_a_constant(collapsing):
    (X, found), X_new = collapsing, sizes(3000, 1, "abcdefgh")
    y = amplifier(X_new)
    best, short = (relative_error(y, m.predict(X_new), 1) for m in (found.model_, found.short_))
    constant = relative_error(y, amplifier(X).mean(), 1)
    assert found.useful_ and best <= short < constant and best < constant / 4


def test_the_stated_90th_percentile_holds_on_new_rows(collapsing):
    (_, found), X_new = collapsing, sizes(3000, 1, "abcdefgh")
    y = amplifier(X_new) + noise(3000, 0.5, 1)
    for model in (found.model_, found.short_):
        stated = np.quantile(found.expected_misses(model), 0.9)
        assert 0.84 < np.mean(found.scale_.misses(y, model.predict(X_new)) <= stated) < 0.96


def test_the_committee_disagrees_most_where_the_equation_is_wrong(collapsing):
    (_, found), X_new = collapsing, sizes(1000, 1, "abcdefgh")
    misses = np.abs(found.predict(X_new) - amplifier(X_new)).to_numpy()
    by_doubt = misses[np.argsort(found.disagreement(X_new))]
    assert len(found.committee_) == 4 and by_doubt[-100:].mean() > 5 * by_doubt[:500].mean()


def test_a_runaway_corner_is_capped():
    """The rows keep away from the vertex where all inputs are high."""
    X = pd.DataFrame(np.random.default_rng(0).dirichlet(np.ones(4), 200)[:, :3], columns=[*"abc"])
    y = np.exp(60 * X.a * X.b * X.c) + noise(200, 0.1)
    found = fit(X, y, scale=Scale(), start="exp(60*a*b*c)")
    assert max(model.predict(over_the_box(X)).max() for model in found.front_) < 8 * y.max()
    assert relative_error(y, found.predict(X), 1) < 0.2
    assert all(a.size < b.size for a, b in itertools.pairwise(found.front_))


def test_heavy_tailed_noise_is_known_to_be_no_use():
    found = fit(sizes(150, 0), np.random.default_rng(0).standard_t(2, 150))
    assert not found.useful_ and found.model_.size == found.short_.size == 1


@pytest.mark.parametrize("seed", range(2))
def test_the_error_of_a_step_is_not_understated(seed):
    X, X_new = (
        np.random.default_rng(s).uniform(0, 1, (n, 1)) for s, n in ((seed, 100), (9, 20000))
    )
    model = fit(X, 1.0 * (X[:, 0] > 0.5), effort=0.5).model_
    actual = relative_error(X_new[:, 0] > 0.5, model.predict(X_new), 1)
    assert actual / 3 < model.estimated_error < 0.15


def sweep(law):
    levels = np.linspace(1, 3, 25), (1.0, 2.5, 4.0), (233.0, 300.0, 398.0)
    X = pd.DataFrame(itertools.product(*levels), columns=["v", "w", "t"])
    between = pd.DataFrame(
        np.random.default_rng(0).uniform(X.min(), X.max(), (2000, 3)), columns=X.columns
    )
    model = fit(X, law(X), effort=0.3).model_
    return model.estimated_error, relative_error(
        law(between), model.predict(between), np.ptp(law(X))
    )


def test_a_sweep_is_judged_between_its_levels():
    estimated, actual = sweep(lambda X: X.v * np.arctan(X.w) + np.sin(X.t / 100))
    assert 1e-4 < actual < 2 * estimated < 0.5


def test_a_sweep_of_a_true_law_is_still_exact():
    assert max(sweep(lambda X: X.v * X.w / X.t)) < 1e-9


def test_misses_and_wild_rows_line_up_with_the_rows_as_given():
    X = sizes(60, 0, "a").iloc[[*range(60), 0, 1]]
    y, weights = 50 + X.a.to_numpy() + noise(60, 0.01)[[*range(60), 0, 1]], np.ones(62)
    y[7], weights[3] = 90, 0
    found = CaffeineRegressor(effort=0.02).fit(X, y, weights)
    misses = found.expected_misses()
    assert np.flatnonzero(found.wild_).tolist() == [7] and np.nanargmax(misses) == 7
    assert np.flatnonzero(np.isnan(misses)).tolist() == [3] and misses[60] == misses[0]


def test_only_the_constants_of_a_formula_are_tuned():
    X = sizes(100, 0)
    y = 3e-4 * X.a * X.b**1.3 / (X.a + 2 * X.c)
    found = fit(X, y, search="constants", start="a*b**1.1/(a + c)")
    assert found.useful_ and found.short_ is found.model_
    np.testing.assert_allclose(found.predict(X), y, rtol=1e-9)
    wrong = fit(X, X.a, search="constants", start="1 + sqrt(c)")
    assert not wrong.useful_ and set(wrong.model_.used_inputs) <= {"c"}


def test_ten_rows_are_enough_for_a_simple_law():
    X = sizes(10, 0, "gro", 1, 30)
    found = fit(X, X.g * X.r * X.o / (X.r + X.o), effort=0.1)
    assert found.useful_ and found.model_.train_error < 1e-12


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_stated_misses_do_not_depend_on_the_unit(unit):
    X = sizes(60, 0, "a")
    found = fit(X, unit * (50 + X.a + noise(60, 0.1)), effort=0.02)
    assert 0.04 < np.median(found.expected_misses()) / unit < 0.12


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_linear_scale_takes_no_asinh_link_from_the_other_opening():
    X = sizes(60, 0, "a").to_numpy()
    problem = Problem.of_rows(X, np.sinh(X[:, 0] - 5), np.ones(60), ("a",), {})
    settings = CaffeineRegressor(effort=0.01)._settings(problem)
    linear, other = (
        Race(Objective(problem, s, 4.0), settings) for s in (Scale(), Scale("asinh", 1))
    )
    other.islands = [island for island in other.islands if island.form == ASINH]
    linear.adopt([other])
    assert all(np.isfinite(island.data.target).all() for island in linear.islands)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sign", [1, -1])
def test_the_constant_of_an_output_over_many_decades_is_not_rounded_to_zero(sign):
    X = np.random.default_rng(0).uniform(1, 10, (200, 2))
    y = sign * 1e-12 * np.exp(2 * X[:, 0]) / X[:, 1]
    y[:5] = sign * 1e-15
    fit = CaffeineRegressor(effort=0.1).fit(X, y)
    assert (sign * fit.front_[0].predict(X) > 0).all()
    assert fit.predict(X)[5:] == pytest.approx(y[5:], rel=1e-3, abs=0)

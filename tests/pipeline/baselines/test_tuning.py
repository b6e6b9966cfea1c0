import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from caffeine import relative_error
from pipeline.baselines.gaussian_process import GaussianProcess, negative_log_likelihood
from pipeline.baselines.mars import pruned
from pipeline.baselines.methods import METHODS
from pipeline.baselines.posynomial import Posynomial
from pipeline.baselines.tuning import fit_baseline


def corner_frequency(rows, seed):
    X = 10 ** np.random.default_rng(seed).uniform([3, -15], [5, -13], (rows, 2))
    return X, 1 / (2 * np.pi * X[:, 0] * X[:, 1])


@pytest.mark.parametrize("name", [name for name in METHODS if name != "constant"])
def test_each_baseline_learns_a_corner_frequency_in_si_units(name):
    (X, y), (new_X, new_y) = corner_frequency(60, 0), corner_frequency(50, 1)
    baseline = fit_baseline(name, X, y)
    assert relative_error(new_y, baseline.predict(new_X), np.ptp(y)) < 0.02


def test_logarithms_are_chosen_only_where_they_help():
    X, y = corner_frequency(60, 0)
    power_law, plane = (fit_baseline("linear", X, t).settings for t in (y, 1 + X @ [1e-5, 1e13]))
    assert power_law["log_inputs"] and power_law["log_target"]
    assert not plane["log_inputs"] and not plane["log_target"]


def test_the_constant_is_the_mean():
    X, y = corner_frequency(20, 0)
    np.testing.assert_allclose(fit_baseline("constant", X, y).predict(X), y.mean())


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("y", [[5.0, 5.0, 5.0], [-1.0, 0.0, 2.0], [1.0, 3.0]])
def test_a_degenerate_table_gives_finite_predictions(name, y):
    X = np.array([[0.0, 7, -1, -1], [1, 7, -2, -2], [2, 7, -4, -4]])
    assert np.isfinite(fit_baseline(name, X[: len(y)], y).predict(X)).all()


def test_a_large_table_is_cut_to_stated_rows_and_telling_inputs():
    X = np.random.default_rng(0).uniform(1, 2, (2500, 25))
    baseline = fit_baseline("posynomial", X, X[:, 24] / X[:, 7])
    assert (baseline.rows, len(baseline.columns)) == (2000, 20)
    assert {7, 24} <= set(baseline.columns)


def test_a_posynomial_has_weights_of_one_sign():
    X = np.random.default_rng(0).uniform(1, 2, (50, 2))
    assert (Posynomial(2, 1, 1e-6).fit(X, X[:, 0] - X[:, 1] ** 3).weights >= 0).all()


def test_the_likelihood_gradient_is_that_of_finite_differences():
    random = np.random.default_rng(0)
    X, y, logs = random.normal(size=(30, 3)), random.normal(size=30), np.array([0.2, 1, -0.3, -2])
    numeric = approx_fprime(logs, lambda at: negative_log_likelihood(at, X, y)[0], 1e-7)
    np.testing.assert_allclose(negative_log_likelihood(logs, X, y)[1], numeric, atol=1e-4)


def test_the_gaussian_process_predicts_as_scikit_learns_does():
    random = np.random.default_rng(0)
    X, new = random.normal(size=(2, 40, 2))
    y = np.sin(X[:, 0]) * X[:, 1] + 0.05 * random.normal(size=40)
    ours = GaussianProcess().fit(X, y)
    kernel = Matern(ours.lengths, nu=2.5)
    reference = GaussianProcessRegressor(kernel, alpha=ours.noise, optimizer=None).fit(X, y)
    np.testing.assert_allclose(ours.predict(new), reference.predict(new), atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_pruning_agrees_with_refitting_for_every_term(seed):
    rng = np.random.default_rng(seed)
    basis = np.column_stack([np.ones(60), rng.normal(size=(60, 9)) @ rng.normal(size=(9, 9))])
    y = basis[:, [2, 5, 6]].sum(axis=1) + rng.normal(size=60)

    def error(kept):
        return np.linalg.lstsq(basis[:, kept], y)[1][0]

    sets = [list(range(10))]
    while len(last := sets[-1]) > 1:
        sets.append(min(([c for c in last if c != gone] for gone in last[1:]), key=error))
    assert pruned(basis, y) == min(sets, key=lambda k: error(k) / (61.5 - 2.5 * len(k)) ** 2)

import numpy as np
import pytest
from scipy import stats

from caffeine import Tube
from caffeine.papers.statistics import (
    fit_residuals,
    share_within,
    ste,
    ste_from_sse,
    tube_probability,
)

TABLE_IV = {2: 0.954500, 1: 0.682689, 0.5: 0.382925, 0.25: 0.197413, 0.125: 0.099476}


def test_the_tube_holds_its_edges_and_no_nan():
    residuals = [-1, 1, 0, 1.001, np.nan]
    assert ste(residuals, 1) == 3
    assert share_within(residuals, 1) == 0.6


@pytest.mark.parametrize(("epsilon", "probability"), TABLE_IV.items())
def test_table_four(epsilon, probability):
    assert tube_probability(epsilon) == pytest.approx(probability, abs=5e-7)
    assert ste_from_sse(900, 100, 3 * epsilon).mean() == pytest.approx(100 * probability, abs=5e-5)


@pytest.mark.parametrize("epsilon", TABLE_IV)
def test_the_count_is_binomial_in_the_papers_simulation(epsilon):
    residuals = np.random.default_rng(0).normal(size=(10_000, 100))
    seen = np.bincount([ste(run, epsilon) for run in residuals], minlength=101)
    expected = 10_000 * ste_from_sse(100, 100, epsilon).pmf(np.arange(101))
    common = expected >= 5
    pooled = (np.append(counts[common], counts[~common].sum()) for counts in (seen, expected))
    assert stats.chisquare(*pooled).pvalue > 0.01


def test_an_exact_fit_has_every_point_inside():
    assert ste_from_sse(0, 50, 0.1).mean() == 50


@pytest.mark.parametrize("law", ["laplace", "normal"])
def test_residuals_are_told_apart_by_likelihood(law):
    residuals = getattr(np.random.default_rng(0), law)(1, 2, 3000)
    fit = fit_residuals(residuals)
    assert fit.better == law
    assert (fit.laplace_distance < fit.normal_distance) == (law == "laplace")
    assert getattr(fit, law).args == pytest.approx((1, 2), abs=0.12)
    ratios = fit.laplace.logpdf(residuals) - fit.normal.logpdf(residuals)
    assert fit.log_ratio == pytest.approx(ratios.mean())


@pytest.mark.parametrize(
    "call",
    [
        lambda: share_within([], 1),
        lambda: ste([1], -1),
        lambda: ste_from_sse(-1, 5, 1),
        lambda: tube_probability(1, np.nan),
        lambda: fit_residuals([1, 1, 1]),
        lambda: fit_residuals([1, 2, np.inf]),
        lambda: Tube(stop=2),
        lambda: Tube(model="compound"),
        lambda: Tube(adaptation=0),
    ],
)
def test_senseless_values_are_refused(call):
    with pytest.raises(ValueError):
        call()


def test_the_schedules_of_table_two():
    interest, linear = Tube(2, 0.3, 50), Tube(2, 0.3, 25, model="linear")
    assert [interest.radius(k) for k in range(5)] == [2, 1, 0.5, 0.3, 0.3]
    assert [linear.radius(k) for k in range(6)] == [2, 1.5, 1, 0.5, 0.3, 0.3]
    assert Tube(2, 0.3, 50, iterations=1).radius(5) == 1


def test_the_tube_narrows_only_while_enough_points_are_inside():
    tube = Tube(2, 0.3, 50, adaptation=80)
    assert tube.adapts(0, 0.8) and not tube.adapts(0, 0.79) and not tube.adapts(3, 1.0)

"""Sigma and shares against closed forms."""

import numpy as np
import pytest
from scipy import stats

from pipeline.variation.facets import fit_facets
from pipeline.variation.plain import plain_draws
from pipeline.variation.selection import sparse_weights
from pipeline.variation.spread import looks_normal, spread_of

WAY = 0.7 ** np.arange(30) * (-1) ** np.arange(30)
WAY /= np.linalg.norm(WAY)


def rms_error(function, sigma, draws=30, runs=4):
    found = [
        spread_of(z, function(z)).sigma for z in (plain_draws(100, draws, s) for s in range(runs))
    ]
    return np.sqrt(np.mean((np.array(found) / sigma - 1) ** 2))


@pytest.mark.parametrize(
    ("function", "sigma", "draws"),
    [
        (lambda z: 1e9 + 1e3 * z @ WAY, 1e3, 30),
        (lambda z: 1e-15 * z[:, :30] @ WAY, 1e-15, 300),
        (lambda z: np.abs(z @ WAY), stats.halfnorm.std(), 30),
        (lambda z: z[:, 0] ** 2 + z[:, 1] ** 2, 2, 2),
        (lambda z: z @ WAY + 0.2 * z[:, 0] ** 2, np.sqrt(1.08), 30),
    ],
    ids=["linear", "more draws than rows", "folded", "no slope", "bent"],
)
def test_a_hundred_rows_give_sigma_far_better_than_their_own_7_percent(function, sigma, draws):
    assert rms_error(function, sigma, draws) < 0.02


def test_what_no_surface_can_explain_keeps_the_error_of_a_plain_sample():
    assert rms_error(lambda z: z.sum(axis=1), np.sqrt(300), draws=300) < 0.12


def test_shares_are_of_the_variance_and_leave_out_noise():
    z = plain_draws(2000, 4, 0)
    spread = spread_of(z[:, :3], 5 + z @ [3, -4, 0, 5])
    assert spread.shares == pytest.approx([9 / 50, 16 / 50, 0], abs=0.04)
    assert spread.slope == pytest.approx([3, -4, 0], abs=0.3)
    assert (spread.mean, spread.sigma) == pytest.approx((5, np.sqrt(50)), abs=0.3)


def test_with_no_explicit_draws_sigma_is_that_of_the_sample():
    y = np.append(np.random.default_rng(0).exponential(size=50), np.nan)
    assert spread_of(np.empty((51, 0)), y).sigma == pytest.approx(np.nanstd(y, ddof=1))


def test_normality_is_checked():
    z = plain_draws(200, 1, 0)[:, 0]
    assert [looks_normal(y) for y in (1e-9 * z, np.abs(z), np.exp(z))] == [True, False, False]


def test_more_rows_begin_with_the_same_draws():
    assert (plain_draws(50, 7, 3)[:20] == plain_draws(20, 7, 3)).all()


def test_sparse_weights_are_least_squares_on_the_columns_that_matter():
    z = plain_draws(60, 101, 0)
    x, y = z[:, :100], 2 * z[:, 5] - z[:, 70] + 0.1 * z[:, 100]
    expected = np.zeros(100)
    expected[[5, 70]] = np.linalg.lstsq(np.c_[x[:, [5, 70]], np.ones(60)], y)[0][:2]
    assert sparse_weights(x, y) == pytest.approx(expected)


def test_the_least_of_several_planes_is_recovered():
    z, unseen = np.split(plain_draws(400, 8, 0), [300])
    facets = fit_facets(z, (z[:, :3] + [0, 0.5, 0]).min(axis=1))
    assert facets(unseen) == pytest.approx((unseen[:, :3] + [0, 0.5, 0]).min(axis=1), abs=0.02)

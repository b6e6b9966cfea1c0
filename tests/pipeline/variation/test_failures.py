"""Failure rates and their intervals against closed forms."""

import numpy as np
import pytest
from scipy import stats

from pipeline.variation import failures
from pipeline.variation.failures import Evaluated
from pipeline.variation.intervals import counted, weighted
from pipeline.variation.mixture import Mixture
from pipeline.variation.plain import plain_draws

beyond = stats.norm.sf


def estimate(margin, draws, seed, budget=1000):
    spent = []

    def run(z):
        spent.append(len(z))
        return Evaluated(z, margin(z)[:, None], ~(margin(z) >= 0)[:, None])

    plain = run(plain_draws(failures.plain_rows(budget, draws), draws, seed))
    found = failures.from_aimed(plain, run, lambda y: y, budget - len(plain.z), seed)
    assert sum(spent) == budget
    return found.rate


@pytest.mark.parametrize(
    ("margin", "rate"),
    [
        (lambda z: 4 - z.sum(axis=1) / np.sqrt(8), beyond(4)),
        (lambda z: 4.1 - np.abs(0.6 * z[:, 0] - 0.8 * z[:, 1] + 0.1), beyond(4) + beyond(4.2)),
        (lambda z: 20 - z[:, 0] ** 2 - z[:, 1] ** 2, np.exp(-10)),
        (lambda z: np.minimum(4.5 - z[:, 0], 5 * (3.8 - z[:, 1])), beyond(4.5) + beyond(3.8)),
    ],
    ids=["one side", "two sides", "all round", "a cliff that plain draws never reach"],
)
def test_a_four_sigma_rate_from_a_thousand_runs(margin, rate):
    found = estimate(margin, 8, seed=0)
    assert 1 / 1.5 < found.value / rate < 1.5
    assert rate / 3 < found.low <= rate <= found.high < 3 * rate


def test_the_interval_covers_the_truth_when_part_of_the_margin_is_noise():
    noise = np.random.default_rng(0).standard_normal(300)
    margins = (
        lambda z, s=s: 3 - 0.96 * z[:, 0] - 0.28 * np.roll(noise, s * 13 + len(z))[: len(z)]
        for s in range(20)
    )
    found = [estimate(margin, 3, seed, budget=300) for seed, margin in enumerate(margins)]
    assert sum(each.low <= beyond(3) <= each.high for each in found) >= 18
    assert np.mean([each.value for each in found]) == pytest.approx(beyond(3), rel=0.15)


def test_a_verdict_with_no_margin_widens_the_interval_and_keeps_it_true():
    found = estimate(lambda z: np.where(z[:, 0] > 3.5, np.nan, 1), 6, seed=0)
    assert found.low <= beyond(3.5) <= found.high <= counted(np.zeros(200, bool)).high


def test_common_failures_are_measured_better_than_by_counting():
    z = plain_draws(500, 5, 0)
    runs = [Evaluated(p, 1 - p[:, :1], p[:, :1] > 1) for p in np.split(z, [100])]
    found = failures.from_plain(*runs, lambda y: y, seed=0).rate
    plain = counted(z[:, 0] > 1)
    assert found.low <= beyond(1) <= found.high < found.low + (plain.high - plain.low) / 2


@pytest.mark.parametrize("hits", [0, 3, 50])
def test_counted_intervals_are_exact(hits):
    expected = stats.binomtest(hits, 50).proportion_ci()
    assert counted(np.arange(50) < hits)[1:] == pytest.approx(tuple(expected))


def test_no_weighted_event_still_leaves_room_for_some():
    assert weighted(np.zeros(100), np.ones(100), 1) == pytest.approx((0, 0, -np.log(0.025) / 100))


def test_a_mixtures_weights_undo_it():
    mixture = Mixture.blend([(1, Mixture.centred(2, 2.0)), (3, Mixture.around(np.eye(2)))])
    z = mixture.draw(100_000, np.random.default_rng(0))
    assert mixture.weights(z) @ np.c_[z**0, z, z**2] / len(z) == pytest.approx(
        [1, 1, 0, 0, 1, 1], abs=0.02
    )


def test_one_unlucky_plain_draw_does_not_overrule_the_aimed_ones():
    def run(z):
        return Evaluated(z, 4 - z[:, :1], z[:, :1] > 4)

    plain = run(np.vstack([plain_draws(199, 3, 0), [4.1, 0, 0]]))
    found = failures.from_aimed(plain, run, lambda y: y, 200, seed=0).rate
    assert found.value == pytest.approx(beyond(4), rel=0.1)

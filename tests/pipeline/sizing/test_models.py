import numpy as np
import pytest

from pipeline.sizing.cube import Cube
from pipeline.sizing.curve import curve_equation
from pipeline.sizing.features import features
from pipeline.sizing.step import Region, best_step
from pipeline.sizing.surrogate import Surrogate, Tuning
from sampling import Variable


def test_designs_stay_in_range_and_near_their_positions():
    variables = [
        Variable("a", 1.00001, 1.00002),
        Variable("b", 1e-15, 3.3e-9, "log"),
        Variable("c", -1e3, -2, "log"),
        Variable("n", -2, 7, "integer"),
        Variable("w", 0.15, 2, step=0.005),
        Variable.listed("r", [1e3, 2.2e3, 47e3]),
    ]
    cube = Cube(variables)
    for position in [np.zeros(6), np.ones(6), *np.random.default_rng(0).random((50, 6))]:
        design = cube.design(position)
        assert all(variable.holds(design[variable.name]) for variable in variables)
        assert cube.position(design)[:3] == pytest.approx(position[:3], abs=1e-5)


def test_a_strength_is_still_while_w_and_l_grow_together():
    cube = Cube([Variable("w1", 1, 100, "log"), Variable("l1", 1, 10), Variable("cc", 1, 2)])
    ends = [cube.position({"w1": 3 * k, "l1": k, "cc": 1}) for k in (1, 4)]
    assert features(cube).shape == (3, 4)
    assert (ends[1] - ends[0]) @ features(cube)[:, 3] == pytest.approx(0, abs=1e-12)


def fitted(offsets, y, is_borrowed):
    tuning = Tuning.untrained(offsets.shape[1])
    for _ in range(15):
        surrogate = Surrogate(offsets, y[None], is_borrowed[None], tuning.logs[None])
        tuning = tuning.moved(surrogate.evidence_slopes()[0])
    return surrogate


def test_slopes_agree_with_differences():
    rng = np.random.default_rng(0)
    offsets, at = rng.normal(0, 0.3, (12, 3)), np.array([0.1, -0.2, 0.3])
    surrogate = fitted(offsets, np.sin(3 * offsets[:, 0]) * offsets[:, 1], np.arange(12) > 8)
    mean, mean_slopes, doubt, doubt_slopes = surrogate.at(at)
    moved = [surrogate.at(at + 1e-6 * axis) for axis in np.eye(3)]
    assert [(m[0] - mean)[0] / 1e-6 for m in moved] == pytest.approx(mean_slopes[0], abs=1e-3)
    assert [(m[2] - doubt)[0] / 1e-6 for m in moved] == pytest.approx(doubt_slopes[0], abs=1e-3)


def test_few_relevant_slopes_are_learnt_from_fewer_designs_than_variables():
    offsets, slopes = np.random.default_rng(0).normal(0, 0.1, (14, 20)), np.zeros(20)
    slopes[[3, 11]] = 2, -1
    surrogate = fitted(offsets, offsets @ slopes, np.zeros(14, bool))
    assert surrogate.at(np.zeros(20))[1][0] == pytest.approx(slopes, abs=0.15)


def test_own_values_overrule_borrowed_ones():
    offsets, is_borrowed = np.random.default_rng(0).normal(0, 0.1, (40, 2)), np.arange(40) >= 4
    y = np.where(is_borrowed, offsets @ [1, 1], offsets @ [2, 0.5])
    assert fitted(offsets, y, is_borrowed).at(np.zeros(2))[1][0] == pytest.approx(
        [2, 0.5], abs=0.05
    )


def test_a_step_stops_at_a_demand_and_prices_it():
    slopes = np.array([[3.0, 1], [-1, 0]])
    step = best_step(
        lambda offset: ([0, 0.1] + slopes @ offset, slopes),
        np.array([True, False]),
        np.full(2, 100.0),
        Region(np.array([-1, -1]), np.array([1, 0.2]), 1),
        np.zeros(2),
    )
    assert step.offset == pytest.approx([0.1, 0.2], abs=1e-3)
    assert step.prices == pytest.approx([1, 3], rel=1e-2)


@pytest.mark.parametrize(
    ("curve", "equation"),
    [
        (lambda x: 3 * x**1.37, "3*fu^1.37"),
        (lambda x: 5 / x, "5/fu"),
        (lambda x: 40 - 2 * x, "40 - 2*fu"),
        (lambda x: 9 + 0.5 * x**2.5, "9 + 0.5*fu^2.5"),
    ],
)
def test_a_curve_gets_its_own_equation(curve, equation):
    x = np.geomspace(1, 10, 7)
    assert curve_equation(x, curve(x), "fu") == (equation, pytest.approx(0, abs=1e-9))

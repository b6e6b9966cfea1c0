"""Where equations hold, and whether their stated errors are true."""

import warnings

import numpy as np
import pandas as pd
import pytest

from caffeine import ExtrapolationWarning
from pipeline import api
from pipeline.cli.command import run_command
from pipeline.modelling.grades import is_poor
from pipeline.modelling.regimes import learn_condition
from sampling import Variable

pytestmark = pytest.mark.filterwarnings("ignore")


def draw(rows, seed=0, **ranges):
    rng = np.random.default_rng(seed)
    logs = {name: rng.uniform(*np.log(ends), rows) for name, ends in ranges.items()}
    return np.exp(pd.DataFrame(logs))


def fit(table, target="y", **options):
    return api.model(table, target=target, **{"baselines": False, "effort": 0.05} | options)


def condition_of(table, good, *clues):
    inputs = [Variable(name, table[name].min(), table[name].max()) for name in table]
    return learn_condition(
        inputs, table.to_numpy(), np.asarray(good), np.reshape(clues, (-1, len(table))).T
    )


def test_a_one_pole_amplifier_has_no_unity_frequency_below_a_gain_of_1():
    table = draw(240, gain=(0.01, 10), pole=(1e3, 1e5))
    equations = fit(table.assign(fu=table.pole * np.sqrt(table.gain**2 - 1)), "fu")
    assert equations.condition("fu") == "gain > 1"
    with pytest.warns(ExtrapolationWarning, match="holds only where gain > 1"):
        fu = api.predict(equations, {"gain": [0.05, 0.9, 5], "pole": [1e4] * 3}).fu
    assert fu[:2].isna().all() and fu[2] == pytest.approx(1e4 * 24**0.5, rel=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_a_ratio_and_a_limit_are_found_among_idle_inputs(seed):
    ranges = dict.fromkeys(["w", "l", "i", "a", "b", "c"], (1, 100))
    table, fresh = draw(240, seed, **ranges), draw(2000, 9, **ranges)
    works = "w / l > 0.2 and i < 50"
    condition = condition_of(table, table.eval(works))
    assert sorted(sorted(clause.inputs) for clause in condition.clauses) == [["i"], ["l", "w"]]
    assert (condition.holds(fresh) == fresh.eval(works)).mean() > 0.97


@pytest.mark.parametrize("seed", range(3))
def test_failures_that_lie_anywhere_give_no_condition(seed):
    table = draw(240, seed, **dict.fromkeys("abcdef", (1, 100)))
    assert condition_of(table, np.random.default_rng(seed + 50).random(240) > 0.15) is None


def test_a_margin_places_a_boundary_that_few_rows_crossed():
    ranges = dict.fromkeys("abcdefghijklmnop", (1, 4))
    table, fresh = draw(240, **ranges), draw(4000, 9, **ranges)
    margin = "a * b * c / (d * e) - 0.45"
    works, good = fresh.eval(margin) > 0, table.eval(margin) > 0
    condition = condition_of(table, good, table.p, table.eval(margin))
    assert (~good).sum() < 20 and str(condition).startswith("a*b*c/(d*e) > 0.4")
    assert (~condition.holds(fresh) & ~works).sum() > 0.8 * (~works).sum()


def test_rows_in_another_regime_get_no_number():
    table = draw(240, w=(1, 10), i=(1, 10))
    noise = np.random.default_rng(1).normal(size=(2, 240))
    y = np.where(table.i < 8, 60 + 3 * table.w + 0.1 * noise[0], -200 + 40 * noise[1])
    predicted = api.predict(fit(table.assign(y=y)), {"w": [5, 5], "i": [3, 9.5]}).y
    assert predicted[0] == pytest.approx(75, abs=0.2) and np.isnan(predicted[1])


def test_the_stated_90th_percentile_holds_for_fresh_rows():
    def rows(count, seed):
        table = draw(count, seed, r=(1, 100), c=(1, 100))
        noise = np.random.default_rng(seed + 9).standard_t(3, count)
        return table.assign(y=np.exp(0.03 * noise) / (table.r * table.c))

    equations, fresh = fit(rows(240, 0), test=rows(240, 1), units={"y": "Hz"}), rows(3000, 2)
    stated = equations.errors().query("equation == 'best'").iloc[0]
    misses = np.abs(api.predict(equations, fresh).y / fresh.y - 1)
    assert stated.relative and 0.85 < (misses <= stated.p90).mean() < 0.95


def test_a_coarse_sweep_is_not_called_exact():
    grid = np.meshgrid(np.linspace(1, 2, 25), [1.0, 2.0, 4.0])
    a, b = (axis.ravel() for axis in grid)
    y = a * np.interp(b, [1, 2, 4], [1.0, 1.9, 1.3])
    assert fit({"a": a, "b": b, "y": y}).errors().worst.min() > 0.1


def test_a_row_far_from_inputs_that_moved_together_is_flagged():
    table = draw(100, l=(1, 10), k=(9.8, 10.2))
    table = pd.DataFrame({"l": table.l, "w": table.l * table.k})
    equations = fit(table.assign(y=table.w**0.5 + table.l), inputs=["l", "w"])
    with pytest.warns(ExtrapolationWarning, match="1 row far from the data"):
        api.predict(equations, {"l": [2, 5], "w": [90, 50]})
    with warnings.catch_warnings(action="error"):
        api.predict(equations, {"l": 5, "w": 50})


def test_a_corner_is_an_input():
    table = draw(90, r=(1, 10)).assign(corner=["tt", "ss", "ff"] * 30)
    factor = table.corner.map({"tt": 1, "ss": 1.2, "ff": 0.7})
    equations = fit(table.assign(y=table.r * factor))
    predicted = api.predict(equations, {"r": [5] * 4, "corner": ["FF", "tt", "ss", "sf"]}).y
    np.testing.assert_allclose(predicted, [3.5, 5, 6, np.nan], rtol=1e-3)


def test_a_corner_that_fails_is_named():
    table = draw(60, r=(1, 10)).assign(corner=["tt", "ss", "ff"] * 20)
    assert fit(table.assign(y=table.r.where(table.corner != "ss"))).condition("y") == "corner!='ss'"


def test_an_equation_over_a_definition_needs_only_the_inputs():
    table = draw(60, w=(1, 10), l=(1, 10))
    equations = fit(table.assign(y=2 * (table.w / table.l)), define={"wl": "w/l"}, inputs="wl")
    assert str(equations["y"]) == "wl = w/l\n2*wl"
    assert api.predict(equations, {"w": 6, "l": 2}).y[0] == pytest.approx(6)


@pytest.mark.parametrize("formula", ["k/(r*(c + cp))", "0.1/(r*(c + 1p))"])
def test_only_the_constants_of_a_users_formula_are_fitted(formula):
    table = draw(60, r=(1e3, 1e5), c=(1e-12, 1e-11))
    equations = fit(table.assign(y=0.159 / (table.r * (table.c + 2.5e-12))), formula=formula)
    own = equations.equation("y", "formula")
    assert own.predict({"r": 1e4, "c": 7.5e-12}) == pytest.approx(1.59e6, rel=1e-4)
    assert "your formula" in set(equations.comparison().method)


def test_weights_decide_between_rows_that_disagree():
    table = draw(80, x=(1, 10)).assign(trust=[1, 1e-6] * 40)
    equations = fit(table.assign(y=table.x * np.where(table.trust == 1, 2, 2.2)), weight="trust")
    assert api.predict(equations, {"x": 5}).y[0] == pytest.approx(10, rel=1e-3)


def test_noise_gets_advice_in_place_of_an_equation(tmp_path, capsys):
    table = draw(120, a=(1, 10), b=(1, 10), y=(1, 2))
    table.to_csv(tmp_path / "t.csv", index=False)
    words = [f"{tmp_path}/t.csv", "--target=y", f"--out={tmp_path}", "--effort=0.05"]
    assert run_command("model", [*words, "--no-baselines"]) == 0
    printed = capsys.readouterr().out
    assert "no useful equation" in printed and "try more rows" in printed and "y =" not in printed


@pytest.mark.parametrize("noise", [0.02, 2])
def test_an_equation_that_noise_swamps_is_called_poor(noise):
    table = draw(400, a=(1, 10))
    y = table.a + noise * np.random.default_rng(1).normal(size=400)
    target = fit(table.assign(y=y)).saved.target("y")
    assert target.useful and is_poor(target) == (noise > 1)

import numpy as np
import pytest
import sympy

from caffeine.expression import evaluate
from caffeine.parsing import parse
from caffeine.products import consistent_equation
from caffeine.products.capping import capped_result, capped_step
from caffeine.products.cascade import RESULT, Builder, Cascade
from caffeine.products.fitting import Rows
from caffeine.products.form import Form, Product
from caffeine.products.goal import Goal
from caffeine.products.laws import Grower
from caffeine.products.network import value_of
from caffeine.products.table import Table
from caffeine.products.tuning import tuned_together

OHM, FARAD, HERTZ, NONE = (1, 0), (-1, 1), (0, -1), (0, 0)
DIMENSIONS = {"r1": OHM, "r2": OHM, "c1": FARAD, "c2": FARAD}
RNG = np.random.default_rng(0)
PARTS = {n: (1e3 if n[0] == "r" else 1e-9) * RNG.lognormal(0, 0.7, 80) for n in DIMENSIONS}
r1, r2, c1, c2 = PARTS.values()


def texts(y, dimension, scale="plain"):
    return [str(m) for m in consistent_equation(PARTS, DIMENSIONS, y, dimension, scale, 0.15)]


@pytest.mark.parametrize(
    ("y", "dimension", "scale", "expected"),
    [
        (1 / (2 * np.pi * (r1 + r2) * c1), HERTZ, "plain", "1/(2*pi*c1*(r1 + r2))"),
        (20 * np.log10(r2 / (r1 + r2)), NONE, "dB", "20*log10(r2/(r1 + r2))"),
        (
            90 - np.degrees(np.arctan(c1 / (4 * c2))),
            NONE,
            "degrees",
            "90 - 180/pi*atan(0.25*c1/c2)",
        ),
        (r1 - r2, OHM, "plain", "r1 - r2"),
    ],
)
def test_a_closed_form_is_recovered(y, dimension, scale, expected):
    assert expected in texts(y, dimension, scale)


def test_dead_rows_do_not_move_the_equation():
    y = np.where(np.arange(80) % 10, r1 * c2, 1e-3)
    assert "r1*c2" in texts(y, (0, 1))


def test_units_balance_even_where_the_data_would_rather_not():
    ohm, second = sympy.symbols("ohm second", positive=True)
    symbols = {name: sympy.Symbol(name, positive=True) for name in DIMENSIONS}
    scaled = {symbols[n]: symbols[n] * ohm**a * second**b for n, (a, b) in DIMENSIONS.items()}
    front = texts(r1**1.7 * c1**0.3 + 1e3 * np.sqrt(r2), HERTZ)
    assert front
    for text in front:
        found = sympy.sympify(text, symbols)
        ratio = (found.subs(scaled, simultaneous=True) / found).subs(
            dict.fromkeys(symbols.values(), 2)
        )
        assert float(ratio.subs({ohm: 3, second: 5})) == pytest.approx(1 / 5)


def test_units_that_cannot_balance_give_nothing():
    assert consistent_equation({"r1": r1}, DIMENSIONS, r2, HERTZ) == []


def transconductance(logs):
    """From weak to strong inversion, by the current and the width."""
    return logs[0] - 0.5 * np.log1p(np.exp(2 * (logs[0] - logs[1])))


def test_a_law_finds_a_bend_and_leaves_idle_columns_out():
    seen, unseen = np.random.default_rng(1).normal(size=(2, 6, 150))
    law = Grower(seen, transconductance(seen), range(6)).grown(
        Form("log", (Product(),)), 2, 1e-4, 10
    )
    moved = np.vstack([unseen[:2], seen[2:]])
    assert value_of(law.form, unseen) == pytest.approx(transconductance(unseen), abs=5e-3)
    assert value_of(law.form, moved) == pytest.approx(value_of(law.form, unseen), abs=1e-3)


def test_a_chain_predicts_from_inputs_of_any_sign_and_prints_what_it_fitted():
    bounds = [(1e-6, 1e-4), (-3.0, -1.0), (-40.0, 125.0)]
    X = np.random.default_rng(2).uniform(*np.transpose(bounds), (120, 3)).T
    step = np.log(np.sqrt(X[0]) * -X[1] * np.exp(0.01 * X[2]) / (1 + X[0] / 3e-5))
    table = Table.of(X, bounds, step[None])
    rows = Rows(table.logs(X, step[None]), step - np.log(X[0]))
    start = table.centred(Form("log", (Product(((0, -1), (3, 1)), free=True),)))
    cascade = Builder(3, {RESULT: [0, 3], 3: [0, 1, 2]}, rows).built(Cascade({}, start), 5)
    goal = Goal("log", ())
    law = table.expression(cascade.laws[3], goal, 1e-3, table.centres[3])
    result = evaluate(table.expression(cascade.result, goal, 1e-3), [*X, evaluate(law, X)])
    assert cascade.as_found
    assert result == pytest.approx(np.exp(rows.target), rel=5e-3)


def test_tuning_together_lets_a_precise_result_correct_a_noisy_step():
    rng = np.random.default_rng(3)
    x = rng.normal(size=100)
    rows = Rows(np.array([x, x + 0.3 * rng.normal(size=100)]), x + 1e-3 * rng.normal(size=100))
    law, result = Form("log", (Product(((0, 0.95),)),)), Form("log", (Product(((1, 1),)),))
    laws, kept = tuned_together({1: law}, result, rows, keep_shape=True)
    assert laws[1].terms[0].powers == ((0, pytest.approx(1, abs=1e-3)),)
    assert kept == result


def test_only_a_step_with_loose_limits_is_capped_and_only_far_from_its_rows():
    logs, box = np.log([1.0, 4.0]), [(1e-3, 2.0)]
    tame, steep = parse("1 + x", ["x"]), parse("1/x**9", ["x"])
    assert capped_step(tame, logs, box) == tame
    held = capped_step(steep, logs, box)
    assert evaluate(held, [np.array([1e-3, 0.9])]) == pytest.approx([8, 0.9**-9])


def test_a_negative_result_is_capped_on_the_side_on_which_it_strays():
    goal, target = Goal("log", (), -1.0), np.log([1.0, 4.0])
    held = capped_result(parse("-x", ["x"]), goal, target, np.log([1.0, 100.0]))
    assert evaluate(held, [np.array([0.01, 100])]) == pytest.approx([-0.01, -8])
